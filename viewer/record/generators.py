"""Seeded generators that write down each draw, in the form that the verifier repeats."""

import json
import random
import threading
from collections.abc import Callable, Mapping, Sized
from functools import cache
from typing import Any

from viewer.capture.draws import can_draw, draw, plain_draw
from viewer.capture.entropy import unwatched
from viewer.capture.generators import (
    DERIVATION_SCHEME,
    Family,
    derive_seed,
    families_offering,
    installed_version,
    open_stream,
)
from viewer.record.errors import RecordingError
from viewer.record.opening import refuse_os_entropy
from viewer.record.session import Session
from viewer.record.values import Json, encode, plain

_FIRST_WORDS = 4
_LARGEST_POPULATION = 10_000
_NOT_DRAWS = frozenset({"seed", "getstate", "setstate", "spawn"})


def describe_generator(family: Family, algorithm: str, seed: str, seed_type: str) -> Json:
    with unwatched():
        stream = open_stream(family, algorithm, seed, seed_type)
    digits = 8 if algorithm in ("MT19937", "PHILOX_4X32") else 16
    return {
        "algorithm": algorithm,
        "implementation": family.value,
        "version": installed_version(family),
        "seed": seed,
        "seed_type": seed_type,
        "first_words": [f"{stream.next_word():0{digits}x}" for _ in range(_FIRST_WORDS)],
    }


def describe_derived(family: Family, algorithm: str, root: int, name: str) -> Json:
    described = describe_generator(family, algorithm, str(derive_seed(root, name)), "int")
    return described | {"derived_from": {"scheme": DERIVATION_SCHEME, "root": str(root), "identifier": name}}


class Generators:
    def __init__(self) -> None:
        self._made: dict[str, Any] = {}

    def get(
        self, session: Session, name: str, family: Family, algorithm: str, parameters: Mapping[str, Any] | None
    ) -> Any:
        refuse_os_entropy(name, algorithm)
        if family not in families_offering(algorithm):
            raise RecordingError(f"numpy has no {algorithm}; choose PCG64, PCG64DXSM, MT19937, PHILOX_4X64 or SFC64")
        with session.lock, unwatched():
            listed = session.manifest["generators"]
            if name not in listed:
                described = describe_derived(family, algorithm, session.root, name)
                listed[name] = described | {"parameters": plain(dict(parameters or {}))}
                self._made[name] = _Drawer(session, name, family, algorithm, described["seed"]).front()
                session.save()
            is_same = (listed[name].get("implementation"), listed[name].get("algorithm")) == (family.value, algorithm)
            if name not in self._made or not is_same:
                raise RecordingError(f"generator {name} is already another kind of generator; choose another name")
            if parameters is not None and plain(dict(parameters)) != listed[name]["parameters"]:
                raise RecordingError(f"generator {name} already has other parameters; choose another name")
            return self._made[name]


class _Drawer:
    """Draws from a plain generator, so that one call is one event however many words it takes."""

    def __init__(self, session: Session, name: str, family: Family, algorithm: str, seed: str) -> None:
        self._session = session
        self._name = name
        self._family = family
        self._stream = open_stream(family, algorithm, seed, "int")
        self._lock = threading.RLock()

    def front(self) -> Any:
        real = self._stream.drawer
        front = _RecordedRandom(0) if self._family is Family.CPYTHON else _recorded_numpy()(real.bit_generator)
        front._drawer = self
        return front

    def draw(self, method: str, arguments: tuple[Any, ...], keywords: Json) -> Any:
        session, real = self._session, getattr(self._stream.drawer, method)
        if not session.records():
            return real(*arguments, **keywords)
        if method == "choice" and self._family is Family.CPYTHON and arguments and _is_large(arguments[0]):
            return arguments[0][self.draw("randrange", (len(arguments[0]),), {})]
        question = {"type": "random", "generator": self._name, "method": method, **self._given(arguments, keywords)}
        # The order of events must be the order of the stream, whichever threads draw.
        with self._lock:
            self._catch_up()
            value = real(*arguments, **keywords)
            drawn = plain_draw((arguments[0] if arguments else keywords["x"]) if method == "shuffle" else value)
            # A draw comes from the seed even in a replay, which holds the value against the record.
            crossing = session.ask(question | {"value": drawn})
            if crossing.answer is None:
                session.answer(crossing, {})
        return value

    def _given(self, arguments: tuple[Any, ...], keywords: Json) -> Json:
        if any(map(_is_large, (*arguments, *keywords.values()))):
            sizes = [f"{len(item)} items" if _is_large(item) else item for item in (*arguments, *keywords.values())]
            return {"arguments": self._session.reference(encode(sizes).encode(), keep=True)["content"]}
        given: Json = {"arguments": [_argument(item) for item in arguments]}
        return given | {"keywords": {name: _argument(item) for name, item in keywords.items()}} if keywords else given

    def _catch_up(self) -> None:
        """Makes the draws of calls that the replay answered from the record instead of running."""
        playback = self._session.playback
        for event in playback.skipped_draws.pop(self._name, ()) if playback else ():
            arguments, keywords = event.get("arguments"), event.get("keywords", {})
            if not isinstance(arguments, list) or not can_draw(self._family, event.get("method"), keywords, arguments):
                raise RecordingError(
                    f"a recorded {json.dumps(event.get('method'))} of generator {self._name} cannot be repeated; "
                    "give the wrapped function that made it a generator of its own"
                )
            draw(self._stream, event["method"], arguments, keywords)


def _is_large(value: Any) -> bool:
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0 and len(value) > _LARGEST_POPULATION


def _argument(value: Any) -> Any:
    if isinstance(value, type) or type(value).__module__ == "numpy.dtypes":
        import numpy as np

        return np.dtype(value).name
    is_sequence = isinstance(value, Sized) and not isinstance(value, str | dict) and not hasattr(value, "tolist")
    return plain(list(value) if is_sequence else value)


def _recording(method: str) -> Callable[..., Any]:
    def recorded(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return self._drawer.draw(method, arguments, keywords)

    recorded.__name__ = method
    return recorded


def _refuse(self: Any, *_: Any, **__: Any) -> None:
    if hasattr(self, "_drawer"):
        raise RecordingError("a recorded generator cannot be reseeded, copied or spawned; ask for one with a new name")


def _recorded_kind(base: type) -> type:
    public = {name for name in dir(base) if not name.startswith("_") and callable(getattr(base, name))}
    members = {name: _refuse if name in _NOT_DRAWS else _recording(name) for name in public}
    return type(f"Recorded{base.__name__}", (base,), members | {"__reduce__": _refuse})


_RecordedRandom = _recorded_kind(random.Random)


@cache
def _recorded_numpy() -> type:
    import numpy as np

    return _recorded_kind(np.random.Generator)
