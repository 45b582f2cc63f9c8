"""Tells whether a command is Python, and how to join its interpreter from inside."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from viewer.record.values import Json

_PYTHON = re.compile(r"(python|pypy)[\d.]*[tw]?(\.exe)?|py(\.exe)?", re.IGNORECASE)
# Options that take a value, and the two that end the options.
_WITH_VALUE, _LAST = "XW", "cm"
_LONGEST_SHEBANG = 512


def interpreter_of(command: Sequence[str]) -> list[str] | None:
    """The words that start the same Python with the same options. None if the command is not Python."""
    if _PYTHON.fullmatch(os.path.basename(command[0])):
        return [command[0], *_options(command[1:])]
    try:
        with open(shutil.which(command[0]) or command[0], "rb") as file:
            line = os.fsdecode(file.readline(_LONGEST_SHEBANG))
    except OSError:
        return None
    words = line[2:].split() if line.startswith("#!") else []
    if any(_PYTHON.fullmatch(os.path.basename(word)) for word in words):
        return words
    return ["py"] if command[0].lower().endswith(".py") else None


def _options(words: Sequence[str]) -> list[str]:
    options: list[str] = []
    for word in words:
        if options and re.fullmatch(f"-[^{_WITH_VALUE}]*[{_WITH_VALUE}]", options[-1]):
            options.append(word)
        elif last := re.match(f"(-[^-{_WITH_VALUE}{_LAST}]*)[{_LAST}]", word):
            return [*options, last[1]] if last[1] != "-" else options
        elif word.startswith("-") and word.strip("-"):
            options.append(word)
        else:
            break
    return options


def starts_python(command: Any) -> bool:
    """Whether a list of arguments, or a line for a shell, is seen to."""
    given = command if isinstance(command, list | tuple) else [command]
    texts = [os.fsdecode(item) for item in given if isinstance(item, str | bytes | os.PathLike)]
    words = re.findall(r"""[^\s;&|()"']+""", " ".join(texts))
    return any(_PYTHON.fullmatch(os.path.basename(word)) or word.endswith(".py") for word in words)


def joining(settings: Json, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables to add so that Python runs `attached.attach(settings)` before the script."""
    path = environment.get("PYTHONPATH")
    return {
        "TRAJSCOPE_ATTACH": json.dumps(settings | {"path": path}),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(Path(__file__).with_name("startup")), path))),
    }


def joined_environment(settings: Json) -> dict[str, str]:
    # One value for every seed, so that another seed is not also another environment.
    return os.environ | joining(settings) | {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED") or "0"}


def runtime_of(interpreter: Sequence[str], scratch: Path) -> Json | None:
    """As a recording would describe it, without running the script. None if it cannot be joined."""
    answer = scratch / "runtime.json"
    environment = joined_environment({"describe": str(answer)})
    try:
        subprocess.run([*interpreter, "-c", ""], env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        runtime: Json = json.loads(answer.read_bytes())
    except OSError:
        return None
    return runtime
