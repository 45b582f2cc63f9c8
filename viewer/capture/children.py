"""Tells the commands that draw nothing from the child processes that might. No child can be watched."""

import os
import re
from pathlib import PureWindowsPath
from typing import Any

_INERT = frozenset(
    {"git", "ls", "dir", "cat", "head", "tail", "wc", "grep", "rg", "diff", "cmp", "stat", "file", "pwd", "which"}
    | {"echo", "printf", "true", "false", "sleep", "cd", "cp", "mv", "rm", "mkdir", "touch", "chmod", "uname", "whoami"}
)
# These reach the network, which an exact replay must not.
_REMOTE_GIT = frozenset({"clone", "fetch", "pull", "push", "ls-remote", "submodule"})
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})


def draws_nothing(command: Any) -> bool:
    """`command` is a list of arguments, or a line for a shell."""
    if isinstance(command, list | tuple):
        words = [os.fsdecode(word) for word in command if isinstance(word, str | bytes | os.PathLike)]
        if words[1:2] == ["-c"] and _program(words[0]) in _SHELLS:
            return draws_nothing(" ".join(words[2:3]))
        if words and _program(words[0]) == "git" and not _REMOTE_GIT.isdisjoint(words):
            return False
        return bool(words) and _program(words[0]) in _INERT and not _reads_entropy(" ".join(words))
    line = os.fsdecode(command)
    parts = [part.split() for part in re.split(r"[|;&\n]+", line) if part.strip()]
    return not re.search(r"[$`(%]", line) and all(map(draws_nothing, parts))


def _program(word: str) -> str:
    return PureWindowsPath(word).name.lower().removesuffix(".exe")


def _reads_entropy(line: str) -> bool:
    return "/dev/random" in line or "/dev/urandom" in line or "/random/uuid" in line
