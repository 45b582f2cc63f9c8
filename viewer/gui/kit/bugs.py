"""What an error dialog may say of an error that was not expected."""

import traceback


def describe_bug(error: BaseException) -> tuple[str, str]:
    """A message and its details: the kind of error and the lines of code that led to it.

    The error's own text is left out. It often quotes a value, and so evidence, and dialogs end up in bug reports.
    """
    name = type(error).__name__
    return f"an unexpected {name} was raised", "".join([*traceback.format_tb(error.__traceback__), name])
