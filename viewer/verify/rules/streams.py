"""Runs each generator again from its seed, against the recorded first words and draws."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from viewer.capture.draws import METHODS, can_draw, draw, draw_cost, value_count
from viewer.capture.generators import (
    SEED_TYPES,
    Family,
    Stream,
    families_named,
    families_offering,
    installed_version,
    is_runnable,
    open_stream,
)
from viewer.files.limits import limits, over_limit
from viewer.model.event import GapEvent, Random, artifact_references, referenced_artifact
from viewer.model.manifest import Generator
from viewer.text import count, one_line
from viewer.verify.exhibit import Placed
from viewer.verify.finding import Finding, Result
from viewer.verify.rule import SEEDED, Context, equal, rule
from viewer.verify.rules.boundaries import may_hide_draws
from viewer.verify.rules.generators import algorithm_of, draws_by_generator, seed_type_of

# Python reads no number of more than 4,300 digits.
_LONGEST_NUMBER = 4_000
_MOST_SHOWN = 100
# Seeding fills a state of up to 624 words, twice.
_COST_OF_SEEDING = 1_000
# numpy may change any other Generator method from one version to the next.
_STABLE_NUMPY_METHODS = ("random_raw", "random")


@dataclass
class _Budget:
    values: int

    def covers(self, cost: int) -> bool:
        self.values -= cost
        return self.values >= 0


@rule(
    "generator.stream",
    SEEDED,
    "The seed really gives the recorded first words and draws.",
    "Check the seed, its type and the implementation, and that every draw was recorded with its method and arguments.",
)
def stream(c: Context) -> Iterator[Finding]:
    # After a gap that may hold draws, the place in the stream is lost; boundary.gap leaves the rest undetermined.
    unbroken = takewhile(lambda at: not (isinstance(at.event, GapEvent) and may_hide_draws(at.event)), c.events)
    draws = draws_by_generator(c, list(unbroken))
    budget = _Budget(limits().redrawn_values)
    for name, generator in (c.manifest.generators or {}).items():
        has_seed = generator.seed is not None and str(generator.seed).strip()
        if has_seed and algorithm_of(generator) not in (None, "OS_URANDOM"):
            yield _check(c, name, generator, draws.get(name, []), budget)


def _check(c: Context, name: str, generator: Generator, draws: list[Placed[Random]], budget: _Budget) -> Finding:
    algorithm, named = str(algorithm_of(generator)), families_named(generator.implementation or "")
    if algorithm == "PHILOX" and Family.NUMPY in named:
        algorithm = "PHILOX_4X64"
    offering, seed_type = families_offering(algorithm), seed_type_of(generator)
    # LCG32 has one stream, whoever implements it.
    is_foreign = bool(generator.implementation) and not named and algorithm != "LCG32"
    is_too_long = seed_type != "str" and len(str(generator.seed)) > _LONGEST_NUMBER
    if is_foreign or not offering or seed_type not in (*SEED_TYPES, None) or is_too_long:
        message = f"Generator {name} is of a kind that cannot be run here, so its seed was not tested."
        return c.unknown(message, found=generator.implementation if is_foreign else generator.algorithm)
    # A named implementation that lacks the algorithm is held to the algorithm.
    own = [family for family in named if family in offering]
    if not any(map(is_runnable, own or offering)):
        return c.unknown(f"Generator {name} was not tested, because {(own or offering)[0]} is not installed here.")
    if not generator.first_words and not draws:
        return c.warns(f"Generator {name} has no first words or draws to test its seed against.")
    trials = []
    for family in filter(is_runnable, own or offering):
        # Without first words, a guess whose draws cannot be made would be a guess that nothing can refute.
        if own or generator.first_words or family in METHODS:
            for kind in [seed_type] if seed_type else ["int", "str"] if family is Family.CPYTHON else ["int"]:
                trial = _Trial(c, name, generator, family, budget)
                trials.append((trial.run(algorithm, kind, draws), trial))
    if not trials:
        return c.unknown(f"The draws of generator {name} cannot be repeated here, so they were not tested.")
    best, _ = max(trials, key=lambda pair: _merit(*pair))
    if best.result is Result.FAIL and not all(map(is_runnable, own or offering)):
        return c.unknown(f"{best.message} Implementations that need numpy could not be tried.", step=best.step)
    if best.result is Result.FAIL and not own and len(offering) > 1:
        return best.model_copy(update={"message": f"{best.message} Every known implementation was tried."})
    return best


def _merit(finding: Finding, trial: "_Trial") -> tuple[bool, int, bool, bool]:
    """Of several readings of a record, the one that explains most of it speaks."""
    return not finding.result.blocks, trial.matched, trial.has_method, finding.result is not Result.FAIL


@dataclass
class _Trial:
    """One reading of the record: this family, seeded this way."""

    c: Context
    name: str
    generator: Generator
    family: Family
    budget: _Budget
    # First words and draws that came out as recorded; -1 if the seed was refused.
    matched: int = -1
    has_method: bool = True

    def run(self, algorithm: str, seed_type: str, draws: list[Placed[Random]]) -> Finding:
        c, name, recorded = self.c, self.name, self.generator.first_words or []
        if not self.budget.covers(_COST_OF_SEEDING + len(recorded)):
            self.matched = 0
            return c.unknown(f"Generator {name} is untested: {_over_budget()}.")
        try:
            words, drawing = (open_stream(self.family, algorithm, str(self.generator.seed), seed_type) for _ in "12")
        except (ArithmeticError, RecursionError, TypeError, ValueError):
            message = f"The seed of generator {name} is not one that {self.family} accepts as {seed_type}."
            return c.fails(message, found=self.generator.seed)
        self.matched = 0
        for number, text in enumerate(recorded, 1):
            word = words.next_word()
            if text.strip().lower().removeprefix("0x").lstrip("0") != f"{word:x}".lstrip("0"):
                which = f"First word {number} of generator {name}"
                return self._mismatch(which, None, expected=f"{word:0{min(len(text), 16)}x}", found=text)
            self.matched += 1
        if draws and drawing.drawer is None:
            self.has_method = False
            message = f"The draws of generator {name} were not tested: those of {self.family} cannot be repeated here."
            return c.unknown(message, at=draws[0])
        for number, placed in enumerate(draws, 1):
            if finding := self._redraw(f"Draw {number} of generator {name}", drawing, placed):
                return finding
        if untested := [placed for placed in draws if not _has_value(placed.event)]:
            message = f"Generator {name} has {count(len(untested), 'draw')} without a value to test its seed against."
            return c.unknown(message, at=untested[0])
        tested = f"{count(len(recorded), 'first word')} and {count(len(draws), 'draw')}"
        return c.passes(f"The seed of generator {name} gives its {tested}.")

    def _redraw(self, which: str, drawing: Stream, placed: Placed[Random]) -> Finding | None:
        c, event, method = self.c, placed.event, str(placed.event.method)
        given: Any = [] if event.arguments is None else event.arguments
        arguments, keywords = ([], given) if isinstance(given, dict) else (given, {})
        keywords = keywords | (event.keywords or {})
        self.has_method = method in METHODS[self.family]
        is_whole = not (event.truncated and given) and not any(artifact_references([given, keywords]))
        if not (is_whole and isinstance(arguments, list) and can_draw(self.family, method, keywords, arguments)):
            message = f"{which} is not a call that is repeated here, so it and later draws are untested."
            return c.unknown(message, found=event.method, at=placed)
        if not self.budget.covers(draw_cost(self.family, method, arguments, keywords)):
            return c.unknown(f"{which} and later ones are untested: {_over_budget()}.", at=placed)
        try:
            with warnings.catch_warnings(action="ignore"):
                value = draw(drawing, method, arguments, keywords)
        # Libraries refuse odd arguments with every kind of exception.
        except Exception as error:
            self.has_method = False
            message = f"{which} cannot be made with its recorded arguments ({one_line(str(error), 120)})."
            return c.unknown(message, found=event.arguments, at=placed)
        if not _has_value(event):
            return None
        # Counted first, so that a draw far larger than the record is never written out.
        size = value_count(value)
        if size != value_count(event.value) or not equal(value, event.value):
            expected = value if size <= _MOST_SHOWN else count(size, "value")
            return self._mismatch(which, method, expected=expected, found=event.value, at=placed)
        self.matched += 1
        return None

    def _mismatch(self, which: str, method: str | None, **details: Any) -> Finding:
        recorded = self.generator.version
        if self.family is Family.CPYTHON:
            # Text seeds and most methods changed in 3.2, and have not since.
            may_differ = (recorded or "").startswith("2.") and (
                method not in (None, "random") or seed_type_of(self.generator) != "int"
            )
        else:
            is_unstable = self.family in (Family.NUMPY, Family.RANDOMGEN) and method not in (
                None,
                *_STABLE_NUMPY_METHODS,
            )
            may_differ = is_unstable and recorded != installed_version(self.family)
        if may_differ:
            here = installed_version(self.family)
            return self.c.unknown(
                f"{which} is not what version {here} gives, but versions may differ in it.", **details
            )
        return self.c.fails(f"{which} is not the one that its seed gives.", **details)


def _has_value(event: Random) -> bool:
    return not (event.value is None or event.truncated or referenced_artifact(event.value))


def _over_budget() -> str:
    return over_limit("redrawn_values", "the number of values")


RULES = (stream,)
