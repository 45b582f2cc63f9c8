"""What SQL statements do, by their leading words. It is no parser, so every effect is uncertain."""

import re

from viewer.effects.effect import Effect, Kind, Thing, not_understood

_INERT = re.compile(r"'[^']*'|--[^\n]*|/\*[^*]{0,2000}\*/")
_NAME = r"\s+(?:if\s+(?:not\s+)?exists\s+)?[\"`\[]?([\w.]+)"
_OBJECT = r"(?:table|database|schema|view|index)"
_STATEMENTS = (
    (Kind.DELETE, re.compile(rf"\b(?:delete\s+from|drop\s+{_OBJECT}|truncate(?:\s+table)?){_NAME}", re.IGNORECASE)),
    (Kind.WRITE, re.compile(rf"(?:\binto|^\s*update|\b(?:create|alter)\s+{_OBJECT}){_NAME}", re.IGNORECASE)),
    (Kind.READ, re.compile(rf"\b(?:from|join|describe){_NAME}", re.IGNORECASE)),
)
_LOOKING = re.compile(r"\s*(?:select|show|explain|pragma \w+\(|\.tables|\.schema|\\d)", re.IGNORECASE)
_LONGEST = 100_000


def sql_effects(text: str) -> list[Effect]:
    if len(text) > _LONGEST:
        return [not_understood(f"the SQL is longer than {_LONGEST:,} characters")]
    effects = []
    for statement in filter(str.strip, _INERT.sub(" ", text).split(";")):
        statement = " ".join(statement.split())
        found = ((kind, names) for kind, pattern in _STATEMENTS if (names := pattern.findall(statement)))
        kind, names = next(found, (Kind.READ, [""] if _LOOKING.match(statement) else []))
        effects += [Effect(kind, name, False, Thing.RECORD) for name in names] or [not_understood("unfamiliar SQL")]
    return effects or [not_understood("no SQL was recorded")]
