"""The form in which a value is kept when JSON alone would give back something else: a tuple, a dataclass, an array.

Rebuilding imports nothing and calls no constructor, validator or hook. It makes instances only of classes that the
program has already loaded, and only of those that are plain data.
"""

import base64
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from datetime import datetime, timezone
from enum import Enum
from subprocess import CompletedProcess
from typing import Any

from viewer.record.arguments import Arguments, has_text_keys, is_array, is_data_class, set_state, state_of
from viewer.record.values import SCALARS, Json, plain, restore

# Subclasses before their bases.
_BASES: dict[str, Any] = {
    kind.__name__: kind for kind in (OrderedDict, defaultdict, dict, list, set, tuple, frozenset, str, int, float)
}
_IMMUTABLE = (tuple, frozenset, str, int, float)
_FACTORIES = {kind.__name__: kind for kind in (list, set, dict, int, float, str, bool)}


class Inexact(Exception):
    """Says what cannot come back as it was."""


def is_plain(value: Any, seen: set[int]) -> bool:
    """Whether JSON gives it back. One container in two places would come back as two."""
    kind = type(value)
    if kind in SCALARS:
        return True
    if kind is dict:
        if not has_text_keys(value) or (len(value) == 1 and next(iter(value)).startswith("$py.")):
            return False
    elif kind is not list:
        return _is_tagged(value)
    if id(value) in seen:
        return False
    seen.add(id(value))
    for item in value.values() if kind is dict else value:
        if type(item) not in SCALARS and not is_plain(item, seen):
            return False
    return True


def _is_tagged(value: Any) -> bool:
    if type(value).__module__.partition(".")[0] not in ("builtins", "datetime", "decimal", "uuid", "pathlib"):
        return False
    if isinstance(value, tuple | set | frozenset):
        return False
    back = restore(plain(value))
    has_zone = isinstance(value, datetime) and (value.fold or (value.tzinfo and value.tzinfo.utcoffset(None) is None))
    return type(back) is type(value) and back == value and not (has_zone or _zone_name(value))


def _zone_name(value: Any) -> str | None:
    """Of a fixed offset that was given one, as `astimezone()` does."""
    zone = value.tzinfo if isinstance(value, datetime) else None
    return (
        zone.tzname(None)
        if type(zone) is timezone and zone.tzname(None) != str(timezone(zone.utcoffset(None)))
        else None
    )


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def loaded_class(name: str, base: type = object) -> type | None:
    """Of several with one name, as a function makes each time it runs, the latest."""
    module, _, own = name.rpartition(".")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(own)
    if isinstance(found, type) and issubclass(found, base) and class_name(found) == name:
        return found
    pending: list[type] = [base]
    seen: set[int] = set()
    while pending:
        kind = pending.pop()
        if kind.__name__ in name and class_name(kind) == name and "_is_rebuilt" not in vars(kind):
            return kind
        below: list[type] = type.__subclasses__(kind)
        fresh = [one for one in below if id(one) not in seen]
        seen.update(map(id, fresh))
        pending += fresh
    return None


def _may_be_made(kind: type, base: type) -> bool:
    is_data = base is not object or is_data_class(kind) or kind is CompletedProcess
    return is_data and issubclass(kind, base) and not hasattr(kind, "__del__")


class Describer:
    """For one call. `is_unloaded` tells a class that exists only because the call ran."""

    def __init__(self, arguments: Arguments, is_unloaded: Callable[[type], bool]) -> None:
        self.classes: dict[str, type] = {}
        self._arguments = arguments
        self._is_unloaded = is_unloaded
        # The values are held, so that no id is used twice.
        self._numbers: dict[int, tuple[int, Any]] = {}

    def form(self, value: Any) -> Any:
        if type(value) in SCALARS:
            return value
        if id(value) in self._arguments.found and not isinstance(value, tuple):
            return {"argument": self._arguments.path_of(value)}
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)][0]}
        return self.contents(value)

    def contents(self, value: Any) -> Json:
        """The form of the value itself, also where it is an argument."""
        kind = type(value)
        if isinstance(value, Enum):
            return {"enum": self._named(kind), "member": value.name}
        if kind.__module__ == "numpy":
            return self._array(value)
        if kind not in (dict, list) and _is_tagged(value):
            return {"tagged": plain(value)}
        if kind is datetime and type(value.tzinfo).__name__ == "ZoneInfo":
            return {"tagged": plain(value), "zone": value.tzinfo.key, "fold": value.fold}
        if kind is datetime and (name := _zone_name(value)):
            return {"tagged": plain(value), "zone_name": name}
        base: Any = next((base for base in _BASES.values() if issubclass(kind, base)), object)
        if not _may_be_made(kind, base):
            raise Inexact(f"a {kind.__qualname__} cannot be rebuilt")
        if base not in _IMMUTABLE:
            self._number(value)
        form: Json = {"base": base.__name__}
        if issubclass(base, dict):
            pairs = list(base.items(value))
            is_named = all(type(key) is str for key, _ in pairs)
            # Under their own names where they can be, so that credentials among them are still recognised.
            form["items"] = (
                {key: self.form(item) for key, item in pairs}
                if is_named
                else [[self.form(key), self.form(item)] for key, item in pairs]
            )
        elif base in (str, int, float):
            form["items"] = base.__getnewargs__(value)[0]
        elif base is not object:
            form["items"] = list(map(self.form, base.__iter__(value)))
        if base is defaultdict and value.default_factory:
            if value.default_factory not in _FACTORIES.values():
                raise Inexact("the factory of a defaultdict cannot be rebuilt")
            form["factory"] = value.default_factory.__name__
        if kind is not base:
            form["class"] = self._named(kind)
            form["state"] = {name: self.form(item) for name, item in state_of(value).items()}
        return form

    def _number(self, value: Any) -> None:
        self._numbers[id(value)] = len(self._numbers), value

    def _array(self, value: Any) -> Json:
        if not (is_array(value) or isinstance(value, sys.modules["numpy"].generic)) or value.dtype.kind in "OVT":
            raise Inexact(f"this {type(value).__qualname__} cannot be rebuilt")
        if is_array(value):
            self._number(value)
        shape = list(value.shape) if is_array(value) else None
        form = {"numpy": value.dtype.str, "shape": shape, "data": base64.b64encode(value.tobytes()).decode()}
        return form | {"order": "F"} if shape and value.flags.fnc else form

    def _named(self, kind: type) -> str:
        name = class_name(kind)
        if self.classes.get(name) is not kind:
            if self._is_unloaded(kind):
                raise Inexact(f"the class {name} is first loaded inside a wrapped call; import or define it before")
            if loaded_class(name) is not kind:
                raise Inexact(f"several classes have the name {name}")
            self.classes[name] = kind
        return name


class Rebuilder:
    """For one call, whose forms it must be given in the order that they were described."""

    def __init__(self, arguments: Arguments, classes: dict[str, type] | None = None) -> None:
        self._arguments = arguments
        self._classes = classes or {}
        self._made: list[Any] = []

    def value(self, form: Any) -> Any:
        if not isinstance(form, dict):
            return form
        if "argument" in form:
            return self._arguments.at(form["argument"])
        if "same" in form:
            return self._made[form["same"]]
        if "enum" in form:
            return self._class(form["enum"], Enum).__members__[form["member"]]
        if "numpy" in form:
            return self._array(form)
        if "zone" in form:
            # Converting it would move a time that the clocks skipped.
            zone, moment = sys.modules["zoneinfo"].ZoneInfo(form["zone"]), restore(form["tagged"])
            return moment.replace(tzinfo=zone, fold=form["fold"]) if "fold" in form else moment.astimezone(zone)
        if "zone_name" in form:
            moment = restore(form["tagged"])
            return moment.replace(tzinfo=timezone(moment.utcoffset(), form["zone_name"]))
        return restore(form["tagged"]) if "tagged" in form else self._instance(form)

    def _instance(self, form: Json) -> Any:
        base, items = _BASES.get(form["base"], object), form.get("items")
        kind = self._class(form["class"], base) if "class" in form else base
        if not _may_be_made(kind, base):
            raise Inexact(f"a {kind.__qualname__} is not plain data")
        if base in _IMMUTABLE:
            made = base.__new__(kind, list(map(self.value, items)) if isinstance(items, list) else items)
        else:
            self._made.append(made := base.__new__(kind))
        if issubclass(base, dict):
            for key, item in items.items() if isinstance(items, dict) else items or ():
                base.__setitem__(made, self.value(key), self.value(item))
        elif base in (list, set):
            (list.extend if base is list else set.update)(made, map(self.value, items or ()))
        if "factory" in form:
            made.default_factory = _FACTORIES[form["factory"]]
        set_state(made, {name: self.value(item) for name, item in form.get("state", {}).items()})
        return made

    def _array(self, form: Json) -> Any:
        import numpy as np

        flat = np.frombuffer(base64.b64decode(form["data"]), form["numpy"])
        if form["shape"] is None:
            return flat[0]
        self._made.append(flat.reshape(form["shape"]).copy(form.get("order", "C")))
        return self._made[-1]

    def _class(self, name: str, base: type) -> Any:
        if name not in self._classes:
            if (found := loaded_class(name, base)) is None:
                raise Inexact(f"the class {name} is not loaded")
            self._classes[name] = found
        return self._classes[name]
