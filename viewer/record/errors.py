"""What the recorder raises."""

import json
from typing import Any

from viewer.errors import TrajscopeError

_LONGEST_SHOWN = 300


class RecordingError(TrajscopeError):
    """The run could not be started, written, sealed or replayed."""


class UnseededEntropy(RecordingError):
    """Under `strict`, the program drew randomness that no seed governs."""


class NotAdmissible(RecordingError):
    """The verifier does not allow this replay. Nothing was run or written."""


class Diverged(RecordingError):
    """The program asked for something other than what was recorded. None stands for the end of the run."""

    def __init__(self, step: int, expected: dict[str, Any] | None, found: dict[str, Any] | None) -> None:
        wanted, asked = _text(expected), _text(found)
        agreeing = next((at for at, (a, b) in enumerate(zip(wanted, asked, strict=False)) if a != b), 0)
        start = agreeing - _LONGEST_SHOWN // 3 if agreeing > _LONGEST_SHOWN * 2 // 3 else 0
        super().__init__(
            f"the replay left the record at step {step}: "
            f"expected {_excerpt(wanted, start)}, found {_excerpt(asked, start)}"
        )
        self.step, self.expected, self.found = step, expected, found

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.step, self.expected, self.found)


class Stopped(BaseException):
    """Carries a divergence out to the `with` block, past agents and clients that retry on any Exception."""


def stop_fields(error: RecordingError) -> dict[str, Any]:
    """For the manifest of a replay that stopped."""
    return {"message": error.message} | ({"step": error.step} if isinstance(error, Diverged) else {})


def _text(request: dict[str, Any] | None) -> str:
    return "the end of the run" if request is None else json.dumps(request)


def _excerpt(text: str, start: int) -> str:
    end = start + _LONGEST_SHOWN
    return ("..." if start else "") + text[start:end] + ("..." if end < len(text) else "")
