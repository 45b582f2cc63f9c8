"""Replaces a library's methods for a while."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo

    def around(self, kind: type, name: str, hook: Callable[..., Any]) -> None:
        """`hook` is given the real method, and then what that would have been given."""
        real, own = getattr(kind, name), vars(kind).get(name, _ABSENT)

        @wraps(real)
        def patched(*arguments: Any, **keywords: Any) -> Any:
            return hook(real, *arguments, **keywords)

        def put_back() -> None:
            # Another library may have patched over this since, and would lose its own patch.
            if vars(kind).get(name) is patched:
                delattr(kind, name) if own is _ABSENT else setattr(kind, name, own)

        setattr(kind, name, patched)
        self._undo.callback(put_back)


def before(target: Any, name: str, act: Callable[[], None]) -> None:
    """On this one object, for the rest of its life."""
    real = getattr(target, name)

    def patched(*arguments: Any, **keywords: Any) -> Any:
        act()
        return real(*arguments, **keywords)

    setattr(target, name, patched)
