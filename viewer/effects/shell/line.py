"""A parsed command line as plain data, whichever shell it was written for."""

from typing import NamedTuple


class Unreadable(Exception):
    """Its text says why the line is not understood."""


class Word(NamedTuple):
    # Without its quotes. Variables, substitutions and globs stand as they were typed.
    text: str
    is_literal: bool = True
    substitutions: "tuple[Line, ...]" = ()


class Redirect(NamedTuple):
    # "<", ">" or ">>"; or "<<" where `word` is the input itself.
    operator: str
    word: Word
    # False where only the error stream goes there.
    takes_output: bool = True


class Command(NamedTuple):
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()
    # Words that only matter for their substitutions, such as the values of assignments.
    evaluated: tuple[Word, ...] = ()


class Group(NamedTuple):
    line: "Line"
    redirects: tuple[Redirect, ...] = ()
    is_subshell: bool = False
    # A branch or a loop's body, which may not have run.
    is_conditional: bool = False
    # It only defines a function of this name.
    defines: str = ""


class Link(NamedTuple):
    # What joins it to the one before: ";", "&&", "||" or "|".
    after: str
    item: Command | Group


Line = tuple[Link, ...]
