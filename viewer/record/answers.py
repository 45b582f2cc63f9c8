"""What a wrapped call did, in enough detail for a replay to do the same without it: its value or error, type and all,
and its changes to its arguments and to the process-wide generator. What cannot be kept so is declared `inexact`.
"""

import random
import sys
from collections.abc import Callable
from typing import Any

from viewer.record.arguments import Arguments, take_contents
from viewer.record.classes import MASKED, classes_in
from viewer.record.raised import attributes_of, error_fields, has_hidden_state, rebuilt_error, simple_attributes
from viewer.record.session import Session
from viewer.record.typed import Describer, Inexact, Rebuilder, is_plain
from viewer.record.values import REPLAY, SCALARS, Json, plain, restore

_NO_ARGUMENTS = Arguments({})
_LINKS = ("cause", "context")


class Call:
    """Made just before the function runs, or would have."""

    def __init__(self, session: Session, function: Callable[..., Any], bound: Json) -> None:
        self._session = session
        self._function = function
        self._bound = bound
        self._arguments = Arguments(bound) if bound else _NO_ARGUMENTS
        self._classes = classes_in(bound) if self._arguments.has_objects else []
        self._earlier = session.earlier.as_they_are()
        self._module_count = len(sys.modules)
        self._generators = _global_states(session) if session.manifest["generators"] else None

    def returned(self, value: Any, is_kept: bool = True) -> Json:
        is_simple = not is_kept or type(value) in SCALARS or is_plain(value, set(self._arguments.found))
        fields = self._fields({} if is_simple else {"value": value})
        self._session.earlier.keep(value)
        return fields

    def raised(self, error: BaseException) -> Json:
        attributes = attributes_of(error)
        fields = error_fields(error) | self._fields({"error": attributes} if attributes else {})
        for link in _LINKS:
            if other := getattr(error, f"__{link}__"):
                fields.setdefault(REPLAY, {})[link] = error_fields(other) | {"attributes": simple_attributes(other)}
        if has_hidden_state(error):
            fields.setdefault(REPLAY, {})["inexact"] = f"a {type(error).__qualname__} cannot be rebuilt"
        shown = {name: value for name, value in simple_attributes(error).items() if name != "args"}
        return fields | ({"error_attributes": shown} if shown else {})

    def _fields(self, outcome: Json) -> Json:
        if len(sys.modules) > self._module_count:
            self._session.imported_within.update(list(sys.modules)[self._module_count :])
        changed = self._arguments.changed() if self._arguments.found else []
        earlier = self._earlier.changed() if self._earlier else []
        has_reached_back = any(id(value) not in self._arguments.found for value in earlier)
        if not (outcome or changed or has_reached_back or self._generators or self._classes):
            return {}
        kept: Json = {}
        if self._generators and (moved := _moved(self._generators, _global_states(self._session))):
            kept["generators"] = moved
        if outcome or changed:
            kept |= self._forms(outcome, changed)
        classes = {"arguments": self._classes, "result": classes_in(outcome.get("value"))}
        if any(classes.values()):
            kept["classes"] = classes
        if MASKED in self._classes:
            kept["inexact"] = "an argument holds a secret, which was not kept, so another would pass for it"
        if has_reached_back:
            kept["inexact"] = "it changed what an earlier call had returned"
        fields: Json = {REPLAY: kept} if kept else {}
        if changed:
            names = {str(self._arguments.path_of(value)[0]) for value in changed}
            fields["changed_arguments"] = {name: value for name, value in self._bound.items() if name in names}
        return fields

    def _forms(self, outcome: Json, changed: list[Any]) -> Json:
        describer = Describer(self._arguments, self._is_unloaded)
        try:
            changes = [[self._arguments.path_of(value), describer.contents(value)] for value in changed]
            forms = {name: describer.form(value) for name, value in outcome.items()}
            # Tried now, so that the verifier can say beforehand what a replay would find.
            trial = Rebuilder(self._arguments, describer.classes)
            for form in (*(form for _, form in changes), *forms.values()):
                trial.value(form)
        except (Inexact, LookupError, RecursionError, TypeError, ValueError) as error:
            return {"inexact": str(error) if isinstance(error, Inexact) else "its value cannot be rebuilt"}
        return forms | ({"changes": changes} if changes else {})

    def _is_unloaded(self, kind: type) -> bool:
        own = f"{getattr(self._function, '__qualname__', '')}.<locals>."
        return kind.__module__ in self._session.imported_within or kind.__qualname__.startswith(own)

    def fed_back(self, event: Json, recorded_value: Callable[[Json], Any], by_annotation: Callable[[Any], Any]) -> Any:
        playback, kept = self._session.playback, event.get(REPLAY, {})
        assert playback
        is_typed, given = playback.tape.manifest["capture"].get("typed"), kept.get("classes", {}).get("arguments", [])
        if playback.is_exact and (given or is_typed) and given != self._classes:
            playback.differs(event, {"classes": given}, {"classes": self._classes})
        rebuilder = Rebuilder(self._arguments)
        try:
            for path, form in kept.get("changes", ()):
                take_contents(self._arguments.at(path), rebuilder.value(form))
            _set_global_states(kept.get("generators", {}))
            rebuilt = rebuilder.value(kept.get("value", kept.get("error")))
        except (Inexact, AttributeError, LookupError, TypeError, ValueError) as error:
            playback.cannot_give(event, str(error))
        if "error_types" in event:
            raised = rebuilt_error(event, rebuilt)
            for link in filter(kept.get, _LINKS):
                setattr(raised, f"__{link}__", rebuilt_error(kept[link], kept[link]["attributes"]))
            raise raised
        if "value" in kept:
            return rebuilt
        return (restore if is_typed else by_annotation)(recorded_value(event))


def _global_states(session: Session) -> Json:
    """Only of those that were seeded: a draw from any other is a bypass."""
    listed, states = session.manifest["generators"], {}
    if "random" in listed:
        states["random"] = random.getstate()
    if "numpy.random" in listed and "numpy.random" in sys.modules:
        name, words, *rest = sys.modules["numpy.random"].get_state()
        states["numpy.random"] = (name, words.tolist(), *rest)
    return states


def _moved(before: Json, after: Json) -> Json:
    return {name: plain(state) for name, state in after.items() if before.get(name) != state}


def _set_global_states(states: Json) -> None:
    if "random" in states:
        version, words, pending = states["random"]
        random.setstate((version, tuple(words), pending))
    if "numpy.random" in states and "numpy.random" in sys.modules:
        sys.modules["numpy.random"].set_state(tuple(states["numpy.random"]))
