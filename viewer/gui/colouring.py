"""The ways lanes can be coloured."""

from enum import StrEnum


class Colouring(StrEnum):
    NONE = "nothing"
    OUTCOME = "outcome"
    AGENT = "agent"
    VERDICT = "verdict"
