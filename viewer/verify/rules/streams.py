"""Runs each generator again from its seed, against the recorded first words and draws."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from viewer.capture.draws import can_draw, draw, draw_cost
from viewer.capture.generators import (
    SEED_TYPES,
    Family,
    Stream,
    families_named,
    families_offering,
    installed_version,
    open_stream,
)
from viewer.files.limits import limits, over_limit
from viewer.model.event import Random, referenced_artifact
from viewer.model.manifest import Generator
from viewer.text import count
from viewer.verify.finding import Finding, Result
from viewer.verify.record import Placed
from viewer.verify.rule import SEEDED, Context, equal, rule
from viewer.verify.rules.generators import algorithm_of, seed_type_of

_MOST_FIRST_WORDS = 10_000
_LONGEST_SEED = 100_000
# numpy may change any other Generator method from one version to the next.
_STABLE_NUMPY_METHODS = ("random_raw", "random")
_REFUSALS = (ArithmeticError, LookupError, MemoryError, TypeError, ValueError)


@dataclass
class _Budget:
    values: int


@rule(
    "generator.stream",
    SEEDED,
    "The seed really gives the recorded first words and draws.",
    "Check the seed, its type and the implementation, and that every draw from this generator was recorded.",
)
def stream(c: Context) -> Iterator[Finding]:
    generators = c.manifest.generators or {}
    all_draws = c.events_of(Random)
    budget = _Budget(limits().redrawn_values)
    for name, generator in generators.items():
        algorithm = algorithm_of(generator)
        if algorithm in (None, "OS_URANDOM") or not str(generator.seed if generator.seed is not None else "").strip():
            continue
        owners = (name, None) if len(generators) == 1 else (name,)
        draws = [placed for placed in all_draws if placed.event.generator in owners]
        yield _check(c, name, generator, str(algorithm), draws, budget)


def _check(
    c: Context, name: str, generator: Generator, algorithm: str, draws: list[Placed[Random]], budget: _Budget
) -> Finding:
    offering, named = families_offering(algorithm), families_named(generator.implementation or "")
    # A named implementation that lacks the algorithm is held to the algorithm; an unknown one cannot be run.
    families = [family for family in named if family in offering] or list(offering)
    is_foreign = bool(generator.implementation) and not named and algorithm != "LCG32"
    seed_type = seed_type_of(generator)
    if not generator.first_words and not draws:
        return c.warns(f"Generator {name} has no first words or draws to test its seed against.")
    if is_foreign or not families or seed_type not in (*SEED_TYPES, None) or len(str(generator.seed)) > _LONGEST_SEED:
        return c.warns(f"Generator {name} is of a kind that cannot be run here, so its draws were not tested.")
    tries = [
        _try(c, name, generator, (family, algorithm, str(generator.seed), kind), draws, budget)
        for family in families
        for kind in ([seed_type] if seed_type else ["int", "str"] if family is Family.CPYTHON else ["int"])
    ]
    best = max(tries, key=lambda found: (found.result is not Result.FAIL, not found.result.blocks, found.seq or -1))
    if best.result is Result.FAIL and not generator.implementation and algorithm != "LCG32":
        return best.model_copy(
            update={"message": f"{best.message} No implementation was recorded, so every known one was tried."}
        )
    return best


def _try(
    c: Context,
    name: str,
    generator: Generator,
    seeding: tuple[Family, str, str, str],
    draws: list[Placed[Random]],
    budget: _Budget,
) -> Finding:
    family = seeding[0]
    try:
        words, drawing = open_stream(*seeding), open_stream(*seeding)
    except _REFUSALS:
        return c.fails(
            f"The seed of generator {name} is not one that {family} accepts as {seeding[3]}.", found=generator.seed
        )
    recorded = (generator.first_words or [])[:_MOST_FIRST_WORDS]
    for number, text in enumerate(recorded, 1):
        word = words.next_word()
        if text.lower().removeprefix("0x").lstrip("0") != f"{word:x}".lstrip("0"):
            message = f"First word {number} of generator {name} is not the one that its seed gives."
            return c.fails(message, expected=f"{word:0{min(len(text), 16)}x}", found=text)
    if draws and drawing.drawer is None:
        return c.warns(f"The first words of generator {name} match, but the draws of {family} cannot be repeated here.")
    for number, placed in enumerate(draws, 1):
        if finding := _redraw(c, f"Draw {number} of generator {name}", generator, family, drawing, placed, budget):
            return finding
    return c.passes(
        f"The seed of generator {name} gives its {count(len(recorded), 'first word')} and {count(len(draws), 'draw')}."
    )


def _redraw(
    c: Context,
    which: str,
    generator: Generator,
    family: Family,
    drawing: Stream,
    placed: Placed[Random],
    budget: _Budget,
) -> Finding | None:
    event = placed.event
    given: Any = [] if event.arguments is None else event.arguments
    arguments, keywords = ([], given) if isinstance(given, dict) else (given, event.keywords or {})
    if not isinstance(arguments, list) or referenced_artifact(given) or not can_draw(family, event.method, keywords):
        return c.unknown(
            f"{which} is not a call that is repeated here, so it and later draws are untested.",
            found=event.method,
            at=placed,
        )
    method = str(event.method)
    budget.values -= draw_cost(family, method, arguments, keywords)
    if budget.values < 0:
        return c.unknown(
            f"{which} and later ones are untested: {over_limit('redrawn_values', 'the number of values')}.", at=placed
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            value = draw(drawing, method, arguments, keywords)
    except _REFUSALS as error:
        return c.fails(
            f"{which} cannot be made with its recorded arguments: {error}.", found=event.arguments, at=placed
        )
    if not event.states("value") or event.truncated or referenced_artifact(event.value) or equal(value, event.value):
        return None
    details = {"expected": value, "found": event.value, "at": placed}
    version = installed_version(family)
    if (
        family in (Family.NUMPY, Family.RANDOMGEN)
        and method not in _STABLE_NUMPY_METHODS
        and generator.version != version
    ):
        return c.unknown(
            f"{which} is not what version {version} gives, but `{method}` may differ between versions.", **details
        )
    return c.fails(f"{which} is not the one that its seed gives.", **details)


RULES = (stream,)
