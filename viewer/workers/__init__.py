"""Worker processes, the pickling of what goes to and from them, and the tuning of the garbage collector."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from viewer.workers.pool import Workers

__all__ = ["Workers"]


def __getattr__(name: str) -> object:
    """Every start needs `collector`, and should not wait for what the pool imports."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from viewer.workers.pool import Workers

    return Workers
