"""Worker processes, and what it costs to send work to them."""

from viewer.workers.pool import Workers

__all__ = ["Workers"]
