"""Reads back what a model call used, as an event's `usage` records it."""

from typing import Any

from viewer.formats.kit.model_calls import token_usage

_LARGEST = 1e15


def amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < _LARGEST else None


def tokens_of(usage: dict[str, Any]) -> tuple[float | None, float | None]:
    """In and out. Providers that report cache writes leave cached tokens out of the input; the others count them in."""
    usage = usage | (token_usage(usage) or {})
    given, read, written = (amount(usage.get(f"{name}_tokens")) for name in ("input", "cache_read", "cache_write"))
    if given is not None and (written is not None or (read or 0) > given):
        given += (read or 0) + (written or 0)
    return given, amount(usage.get("output_tokens"))
