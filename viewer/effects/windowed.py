"""SWE-agent's own commands, which are typed as shell lines and act on whichever file is open."""

import re
import shlex
from itertools import pairwise

from viewer.effects.effect import Edit, Effect, Kind, Manner, Thing
from viewer.effects.workspace import Workspace

_MOVING = frozenset({"goto", "scroll_up", "scroll_down", "set_cursors", "filemap"})
_SEARCHING = {"find_file": Thing.FOLDER, "search_dir": Thing.FOLDER, "search_file": Thing.FILE}
COMMANDS = frozenset({"open", "create", "edit", "insert", "append", "submit", *_MOVING, *_SEARCHING})
_OPEN_FILE = re.compile(r"^\[File: (.{1,1000}?) \(\d+ lines total\)\]", re.MULTILINE)
_END = re.compile(r"\nend_of_\w+\s*$")
_LONGEST_SPLIT = 100_000


def words_of_line(line: str) -> list[str]:
    try:
        return shlex.split(line[:_LONGEST_SPLIT])
    except ValueError:
        return line.partition("\n")[0].split()


def editor_arguments(line: str) -> dict[str, str]:
    """`str_replace_editor COMMAND PATH --name value…` as the arguments that the same tool takes elsewhere."""
    words = words_of_line(line)[1:]
    named = {word[2:]: value for word, value in pairwise(words[2:]) if word.startswith("--")}
    return dict(zip(("command", "path"), words, strict=False)) | named


class Window:
    def __init__(self) -> None:
        self._file = ""

    def effects(self, name: str, line: str, output: str, place: Workspace) -> list[Effect]:
        first, _, body = line.partition("\n")
        is_block = _END.search(line) is not None
        words = words_of_line(first if is_block else line)[1:]
        if name == "submit":
            return [Effect(Kind.SUBMIT, "answer")]
        if name in _SEARCHING:
            where = words[1] if words[1:] else self._file if name == "search_file" else "."
            return [place.at(Kind.SEARCH, where, of=_SEARCHING[name])]
        file = words[0] if words and name in ("open", "create", "filemap") else self._file
        if shown := _OPEN_FILE.search(output[:2000]):
            # Where the working folder is not recorded, the name as typed is the one that other commands use.
            is_typed = not place.root and file and shown[1].endswith("/" + file.removeprefix("./"))
            self._file = file = file if is_typed else shown[1]
        if name == "create":
            return [place.at(Kind.WRITE, file, manner=Manner.WHOLE, edits=(Edit(""),))]
        if name == "open" or name in _MOVING:
            return [place.at(Kind.READ, file)]
        if is_block:
            edit = Edit(_END.sub("\n", "\n" + body)[1:])
        else:
            edit = Edit(words[1], words[0]) if name == "edit" and words[1:] else Edit("".join(words[:1]))
        is_empty = place.texts.get(place.target(file)) == ""
        return [place.at(Kind.WRITE, file, manner=Manner.APPEND if is_empty else Manner.EDIT, edits=(edit,))]
