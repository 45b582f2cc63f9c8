"""The exceptions that front ends handle. Anything else that escapes is a bug."""


class TrajscopeError(Exception):
    """Something the user can put right, with the file and line it concerns."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        return placed(self.message, self.file, self.line)


class TooNew(TrajscopeError):
    """A stored format version that this release does not know, and so must not half-read."""


class Cancelled(Exception):
    """The user stopped the work."""


def placed(message: str, file: str | None, line: int | None) -> str:
    if file is None:
        return message
    return f"{file}: {message}" if line is None else f"{file}, line {line}: {message}"


def cause_of(error: BaseException) -> str:
    """The reason in plain words, without the error number and path that OSError adds."""
    if isinstance(error, TrajscopeError):
        return error.message
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error) or type(error).__name__
