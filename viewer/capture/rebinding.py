"""Puts one function in the place of another in every loaded module, under whatever name it was imported."""

import sys
from collections.abc import Callable, Iterable
from typing import Any


def swap_everywhere(pairs: list[tuple[Any, Any]]) -> Callable[[], None]:
    """Returns what puts the old ones back, also in modules that were loaded since."""
    before = sys.modules.copy()
    changed = _rebind(before.values(), pairs)

    def put_back() -> None:
        since = [module for name, module in sys.modules.copy().items() if before.get(name) is not module]
        _rebind([*changed, *since], [(new, old) for old, new in pairs])

    return put_back


def _rebind(modules: Iterable[object], pairs: list[tuple[Any, Any]]) -> list[object]:
    by_id = {id(old): new for old, new in pairs}
    kinds = {type(old) for old, _ in pairs}
    changed = []
    for module in modules:
        try:
            # Not `vars`, which would wake a lazily loaded module.
            names = object.__getattribute__(module, "__dict__")
        except AttributeError:
            continue
        if kinds.isdisjoint(map(type, list(names.values()))):
            continue
        found = {name: by_id[id(old)] for name, old in list(names.items()) if type(old) in kinds and id(old) in by_id}
        if found:
            names.update(found)
            changed.append(module)
    return changed
