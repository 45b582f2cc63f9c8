"""Runs travel between processes by the thousand, and pickling by field name is slower."""

from dataclasses import fields
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T", bound=type[Any])


def pickled_by_position(cls: T) -> T:
    """For a dataclass that is nothing but the arguments it was made with."""
    values = attrgetter(*(field.name for field in fields(cls)))
    cls.__reduce_ex__ = lambda self, _protocol: (cls, values(self))  # type: ignore[assignment, misc]
    return cls
