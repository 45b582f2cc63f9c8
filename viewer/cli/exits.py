"""Exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    # Same, admissible or done.
    OK = 0
    # Different or rejected.
    NO = 1
    COULD_NOT_RUN = 2
    UNDETERMINED = 3
    INTERRUPTED = 130
    # Whoever was reading the output stopped. As a shell reports SIGPIPE.
    OUTPUT_CLOSED = 141
