"""Reads unified diffs, and the `*** Begin Patch` form of OpenAI's tools, into the files that they change."""

import re
from dataclasses import dataclass, field

from viewer.effects.effect import Edit, Effect, Kind, Manner, not_understood
from viewer.effects.workspace import Workspace

_ENVELOPE = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): *(.+)")
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(r'diff --git "?(a/.+?)"? "?(b/.+?)"?')
_LONGEST_HEADER = 2000
_NOWHERE = "/dev/null"


@dataclass
class FilePatch:
    # None before a file is added, and after it is deleted.
    old_path: str | None
    path: str | None
    # Each line keeps its first character: a space, "-" or "+".
    hunks: list[list[str]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path or self.old_path or ""

    def lines(self, sign: str) -> list[str]:
        return [line[1:] for hunk in self.hunks for line in hunk if line[0] == sign]

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(Edit(_side(hunk, "-"), _side(hunk, "+")) for hunk in self.hunks if hunk)


def _side(hunk: list[str], without: str) -> str:
    return "".join(line[1:] + "\n" for line in hunk if line[0] != without)


def read_patch(text: str, strip: int | None = None) -> list[FilePatch]:
    """`strip` is the number of leading folders to drop; without it, only git's `a/` and `b/` go."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return _enveloped(lines) if any(map(_ENVELOPE.match, lines[:8])) else _Unified(strip).read(lines)


def _enveloped(lines: list[str]) -> list[FilePatch]:
    files: list[FilePatch] = []
    for line in lines:
        if header := _ENVELOPE.match(line):
            verb, path = header[1], header[2].strip()
            if verb != "Move to":
                old, new = None if verb == "Add File" else path, None if verb == "Delete File" else path
                files.append(FilePatch(old, new, [[]]))
            elif files:
                files[-1].path = path
        elif files and line.startswith("@@"):
            files[-1].hunks.append([])
        elif files and line[:1] in " +-":
            files[-1].hunks[-1].append(line or " ")
    return files


class _Unified:
    def __init__(self, strip: int | None) -> None:
        self._strip = strip
        self._files: list[FilePatch] = []
        # Lines that the hunk's header still promises. While there are any, "--- x" is a removed line.
        self._old_left = self._new_left = 0
        self._has_git_header = False

    def read(self, lines: list[str]) -> list[FilePatch]:
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            is_promised = self._old_left > 0 or self._new_left > 0
            if is_promised and line[:1] in " +-":
                self._take(line or " ")
            elif line.startswith("--- ") and following.startswith("+++ "):
                self._name(self._path(line[4:]), self._path(following[4:]))
            elif line.startswith("@@") and self._files:
                counts = _HUNK.match(line)
                self._old_left, self._new_left = (int(n or 1) for n in counts.groups()) if counts else (0, 0)
                self._files[-1].hunks.append([])
            elif line[:1] in ("+", "-", " ") and self._files and self._files[-1].hunks and line != "-- ":
                # Agents miscount the lines of hunks that they write by hand.
                self._take(line)
            else:
                self._git_line(line)
        return self._files

    def _take(self, line: str) -> None:
        self._files[-1].hunks[-1].append(line)
        self._old_left -= line[0] != "+"
        self._new_left -= line[0] != "-"

    def _name(self, old: str | None, new: str | None) -> None:
        if self._has_git_header:
            self._files.pop()
        elif old and new:
            # `diff f.orig f` names two files and changes one.
            old = new = min(new, old, key=len)
        self._files.append(FilePatch(old, new))
        self._has_git_header = False

    def _git_line(self, line: str) -> None:
        if len(line) < _LONGEST_HEADER and (header := _GIT_HEADER.fullmatch(line)):
            self._files.append(FilePatch(self._path(header[1]), self._path(header[2])))
            self._has_git_header, self._old_left, self._new_left = True, 0, 0
        elif self._has_git_header and line.startswith("new file mode"):
            self._files[-1].old_path = None
        elif self._has_git_header and line.startswith("deleted file mode"):
            self._files[-1].path = None

    def _path(self, text: str) -> str | None:
        path = text.partition("\t")[0].strip().strip('"')
        if path == _NOWHERE:
            return None
        if self._strip is None:
            return path[2:] if path.startswith(("a/", "b/")) else path
        return path.split("/", self._strip)[-1]


def patch_effects(files: list[FilePatch], place: Workspace) -> list[Effect]:
    effects = []
    for file in files:
        if file.path and file.old_path and file.path != file.old_path:
            moved = place.at(Kind.WRITE, file.path, manner=Manner.COPY)
            effects.append(moved._replace(source=place.target(file.old_path)))
        if file.path and not file.old_path:
            text = "".join(line + "\n" for line in file.lines("+"))
            effects.append(place.at(Kind.WRITE, file.path, manner=Manner.WHOLE, edits=(Edit(text),) if text else ()))
        elif file.path and (file.edits or file.path == file.old_path):
            effects.append(place.at(Kind.WRITE, file.path, manner=Manner.EDIT, edits=file.edits))
        if file.old_path and file.old_path != file.path:
            effects.append(place.at(Kind.DELETE, file.old_path))
    return effects or [not_understood("the patch names no file")]
