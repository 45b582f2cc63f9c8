"""Evidence can be anything, and one file that trips a reader must not cost the user the others."""

from collections.abc import Callable
from typing import TypeVar

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.model.problem import Problem

T = TypeVar("T")


def attempt(work: Callable[[], T], place: Location) -> T | Problem:
    """The result of the work, or why the evidence at `place` could not be read."""
    try:
        return work()
    except TrajscopeError as error:
        return Problem.refusal(error, place)
    except MemoryError:
        return Problem(str(place), None, "is too large for the free memory", unreadable=True)
    except Exception as error:
        message = f"could not be read ({type(error).__name__}: {error}); please report this as a bug"
        return Problem(str(place), None, message, unreadable=True)
