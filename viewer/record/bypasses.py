"""Puts what the entropy watch sees into the run."""

import json
import random
from types import ModuleType
from typing import Any

from viewer.capture.entropy import (
    NUMPY_DEFAULT,
    NUMPY_GLOBAL,
    PYTHON_GLOBAL,
    UNWATCHED_CHILD,
    WATCHED,
    Draw,
    Watch,
    unwatched,
)
from viewer.capture.entropy_sites import BY_LIBRARY, Bypass
from viewer.capture.generators import Family
from viewer.capture.importing import when_imported
from viewer.record.errors import UnseededEntropy
from viewer.record.generators import describe_derived, describe_generator
from viewer.record.session import Session
from viewer.record.values import Json, plain

_MOST_FOUND_GENERATORS = 100
_SEEDED_AS = {NUMPY_GLOBAL: (Family.RANDOM_STATE, "MT19937"), NUMPY_DEFAULT: (Family.NUMPY, "PCG64")}


class RunWatch(Watch):
    def __init__(self, session: Session, own: str) -> None:
        super().__init__(own, session.options.get("harmless", ()))
        self._session = session
        self._logged: set[tuple[Bypass | str, int]] = set()
        self._found = 0

    def start(self) -> None:
        super().start()
        session = self._session
        session.cleanups[self] = self.stop
        session.manifest["capture"]["watched"] = list(WATCHED)
        if session.options.get("generators"):
            session.cannot_see("random")
        if session.options.get("seed_globals"):
            self._seed_global(PYTHON_GLOBAL, Family.CPYTHON, random)
            session.cleanups[NUMPY_GLOBAL] = when_imported(
                NUMPY_GLOBAL, lambda module: self._seed_global(NUMPY_GLOBAL, Family.RANDOM_STATE, module)
            )
        session.saw("random")

    def is_in_call(self) -> bool:
        return self._session.around() is not None

    def _seed_global(self, name: str, family: Family, module: ModuleType) -> None:
        # numpy is still being imported, so `numpy.random` cannot be reached by that name yet.
        if name == NUMPY_GLOBAL:
            vars(__import__("numpy")).setdefault("random", module)
        described = describe_derived(family, "MT19937", self._session.root, name)
        with unwatched():
            module.seed(int(described["seed"]))
        self.seeded_globals.add(name)
        self._list(name, described | {"scope": "global"})

    def _list(self, name: str, described: Json) -> None:
        session = self._session
        with session.lock:
            listed = session.manifest["generators"]
            name = f"{name}#{len(listed) + 1}" if name in listed else name
            listed[name] = described | {"parameters": {}}
            # Its seed is on record, but not its draws.
            session.cannot_see("random")
            session.save()

    def seeded(self, name: str, seed: Any) -> None:
        self._found += 1
        if self._found == _MOST_FOUND_GENERATORS + 1:
            note = f"The program seeded more than {_MOST_FOUND_GENERATORS} generators by itself."
            self._session.note({"type": "gap", "what": "random", "why": "not retained", "note": note})
        if self._found > _MOST_FOUND_GENERATORS or not self._session.is_open:
            return
        value = bytes(seed) if isinstance(seed, bytes | bytearray) else plain(seed)
        text = value.hex() if isinstance(value, bytes) else value if isinstance(value, str) else json.dumps(value)
        family, algorithm = _SEEDED_AS.get(name, (Family.CPYTHON, "MT19937"))
        try:
            described = describe_generator(family, algorithm, text, type(value).__name__)
        except (TypeError, ValueError):
            # The generator is about to refuse this seed itself, or was given an object that is seeded already.
            return
        self._list(name, described | ({"scope": "global"} if name in self.seeded_globals else {}))

    def bypassed(self, bypass: Bypass, draw: Draw | None) -> bytes | None:
        session = self._session
        if not session.is_open:
            if bypass.critical:
                session.missed()
            return None
        # What it sends cannot be seen, nor stopped once it has started.
        if session.playback and bypass.note == UNWATCHED_CHILD and bypass.critical is None:
            session.playback.let_out(f"a child process started at {bypass.site}", may_be_model=False)
        question = {"type": "entropy_bypass", "source": bypass.source, "site": bypass.site}
        verdict = {"critical": bypass.critical, "note": bypass.note}
        is_refused = bypass.critical and session.options.get("strict")
        if bypass.critical and "entropy bypass" not in session.flags:
            session.flags.append("entropy bypass")
        if draw and bypass.critical is not False and "entropy" in session.keep and not is_refused:
            crossing = session.ask(question)
            if crossing.answer is not None:
                return bytes.fromhex(crossing.answer["value"])
            drawn = draw()
            session.answer(crossing, verdict | {"value": drawn.hex()})
            return drawn
        if (occasion := self._occasion(bypass)) not in self._logged:
            self._logged.add(occasion)
            session.note(question | verdict)
        if is_refused:
            raise UnseededEntropy(f"{bypass} drew unseeded entropy; use a seeded generator, or declare it harmless")
        return None

    def _occasion(self, bypass: Bypass) -> tuple[Bypass | str, int]:
        """A loop may draw a million times. Once a step says where, and once a run is enough for a harmless one."""
        # Where a library draws again can hang on the millisecond, as for a timed UUID. Its first draw sets the verdict.
        if bypass.note.startswith(BY_LIBRARY):
            return bypass.note, self.is_in_call()
        return bypass, -1 if bypass.critical is False else self._session.action_count
