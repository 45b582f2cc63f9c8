"""Whose runs a sheet grades, when several models or folders hold runs of its tasks.

Only names and places decide. Which tasks a sheet lists does not, since any model's sheet may list any of them.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from viewer.grades.sheet import GradeSheet
from viewer.model.run import Run

_FILLER = {"result", "results", "report", "reports", "grade", "grades", "outcomes", "eval", "evaluation", "summary"}
_FILLER |= {"log", "logs", "run", "runs", "trajs", "trajectories", "output", "csv", "tsv", "json", "jsonl", "gz", "zip"}
_FAMILY = re.compile(r"(claude|deepseek|devstral|gemini|gemma|glm|gpt|grok|kimi|llama|minimax|mistral|qwen)\d*")
# How many parts at the end of a sheet's path may name a model.
_NAMING_PARTS = 3


class Owner(NamedTuple):
    model: str
    # Where its runs lie, above any folder that is a single task's.
    folder: tuple[str, ...]

    @property
    def model_names(self) -> set[str]:
        return _names(self.model.rpartition("/")[2])

    @property
    def names(self) -> set[str]:
        return self.model_names.union(*map(_names, self.folder))

    def is_called(self, name: str) -> bool:
        """By its model, with or without the provider or the end of its name, or by one of its folders."""
        wanted = _words(_parts(name.replace("__", "/"))[-1]) if _parts(name) else []
        model = _words(self.model.rpartition("/")[2])
        return bool(wanted) and (wanted == model[: len(wanted)] or wanted in map(_words, self.folder))

    def is_exactly(self, name: str) -> bool:
        return _words(name.replace("__", "/").rpartition("/")[2]) == _words(self.model.rpartition("/")[2])


def _parts(path: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"!?[\\/]", path)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


@lru_cache(maxsize=4096)
def _names(name: str) -> set[str]:
    """Its telling words, and all of them together, so that gpt-4o can be told from gpt-4o-mini."""
    words = [word for word in _words(name) if word not in _FILLER]
    return {word for word in words if len(word) > 2 and not word.isdecimal()} | ({"-".join(words)} - {""})


def _families(names: Collection[str]) -> set[str]:
    return {found[1] for name in names if (found := _FAMILY.fullmatch(name))}


def owner_of(run: Run, task: str | None) -> Owner:
    folder = _parts(str(run.provenance.bundle or run.provenance.location.parent))
    own = next((at for at, part in enumerate(folder) if task and part == task), None)
    return Owner((run.summary.model or "").lstrip("@"), folder[:own])


def called(name: str, owners: Collection[Owner]) -> set[Owner]:
    return {one for one in owners if one.is_exactly(name)} or {one for one in owners if one.is_called(name)}


def owners_meant(sheet: GradeSheet, owners: set[Owner], are_rivals: bool) -> set[Owner]:
    """All of them if nothing says. Rivals hold runs of the same task, so that one row fits several."""
    if sheet.of:
        return called(sheet.of, owners)
    path = _parts(sheet.path)
    own, near = _names(path[-1]), set[str]().union(*map(_names, path[-_NAMING_PARTS:]))
    if families := _families(own):
        owners = {one for one in owners if not _families(one.model_names) or families & _families(one.names)}
    if not are_rivals or len(owners) < 2:
        return owners
    common = set.intersection(*(one.names for one in owners))
    beside = {one for one in owners if one.folder[: len(path) - 1] == path[:-1]}
    are_parallel = len({(one.folder[: len(path) - 2], len(one.folder)) for one in owners}) == 1
    for meant in (
        {one for one in owners if own & (one.names - common)},
        {one for one in owners if near & (one.model_names - common)},
        beside if are_parallel else set(),
    ):
        if meant and meant != owners:
            return owners_meant(sheet, meant, True)
    return owners
