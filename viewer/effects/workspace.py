"""What is known of the agent's machine at one moment: where its shell is, and the text of files that it wrote."""

from collections import ChainMap
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field

from viewer.effects import paths
from viewer.effects.effect import Edit, Effect, Kind, Manner, Thing


@dataclass
class Workspace:
    # The run's working folder, or empty if it was not recorded.
    root: str = ""
    folder: str = ""
    # By target. None where a file's text was known and no longer is.
    texts: MutableMapping[str, str | None] = field(default_factory=dict)
    # The last known text of files that have since been edited in a way that is not.
    earlier_texts: MutableMapping[str, str | None] = field(default_factory=dict)
    made_folders: MutableMapping[str, bool] = field(default_factory=dict)

    def trial(self) -> "Workspace":
        """A copy for one call to work in, since what it did is known only from its result."""
        texts, earlier = ChainMap({}, self.texts), ChainMap({}, self.earlier_texts)
        return Workspace(self.root, self.folder, texts, earlier, ChainMap({}, self.made_folders))

    def target(self, path: str) -> str:
        return paths.shown(self.root, paths.joined(self.folder, path))

    def at(
        self,
        kind: Kind,
        path: str,
        certain: bool = True,
        of: Thing = Thing.FILE,
        manner: Manner | None = None,
        edits: tuple[Edit, ...] = (),
        note: str = "",
    ) -> Effect:
        target = self.target(path) if path else ""
        is_known = bool(target) and not target.startswith("$")
        return Effect(kind, target, certain and is_known, of, manner, note=note, edits=edits)

    def is_folder(self, path: str) -> bool:
        return path.endswith(("/", "/.")) or path in (".", "..", "~", "/tmp") or self.target(path) in self.made_folders

    def apply(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            if not (effect.is_change and effect.happened and effect.is_path):
                continue
            if effect.of is Thing.FOLDER and effect.manner is Manner.TOUCH:
                self.made_folders[effect.target] = True
            elif effect.manner not in (Manner.TOUCH, Manner.PERMISSIONS):
                earlier = self.texts.get(effect.target) or self.earlier_texts.get(effect.target)
                self.earlier_texts[effect.target] = earlier if effect.manner is Manner.EDIT else None
                self.texts[effect.target] = self.text_after(effect)

    def text_after(self, effect: Effect) -> str | None:
        text = self.texts.get(effect.target)
        if effect.manner is Manner.COPY:
            return self.texts.get(effect.source)
        if effect.kind is Kind.DELETE or not effect.edits:
            return None
        if effect.manner is Manner.WHOLE:
            return effect.edits[0].after
        if effect.manner is Manner.APPEND:
            return None if text is None else text + effect.edits[0].after
        for edit in effect.edits:
            if text is None or not edit.before or text.count(edit.before) != 1:
                return None
            text = text.replace(edit.before, edit.after)
        return text
