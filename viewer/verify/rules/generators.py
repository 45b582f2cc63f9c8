"""Each generator's identity, in the record and against the target."""

import re
from collections.abc import Iterator
from typing import cast

from viewer.capture.generators import (
    DERIVATION_SCHEME,
    Family,
    derive_seed,
    families_named,
    seed_type_name,
    whole_number,
)
from viewer.model.event import Event, Random
from viewer.model.manifest import Generator, Json
from viewer.model.sections import algorithm_name
from viewer.text import count, listed
from viewer.verify.exhibit import Placed
from viewer.verify.finding import Finding, Result
from viewer.verify.rule import SEEDED, Context, equal, first_few, lookup, rule

_FROZEN_FAMILIES = (Family.RANDOM_STATE, Family.LCG)
# Draws whose values the maintainers promise across versions.
_GUARANTEED_METHODS = {Family.CPYTHON: {"random"}, Family.NUMPY: {"random_raw"}}
_WHOLE_NUMBER = re.compile(r"[-+]?(\d+|0[xX][0-9a-fA-F]+)")


def _pairs(c: Context) -> Iterator[tuple[str, Generator, Generator]]:
    """Each recorded generator with the target's, which is empty where the target does not state it."""
    recorded, stated = c.manifest.generators or {}, c.target.generators or {}
    # A seed state has no name for its generator, so one generator answers to one.
    only = next(iter(stated.values())) if len(recorded) == len(stated) == 1 else Generator()
    return ((name, generator, stated.get(name, only)) for name, generator in recorded.items())


def algorithm_of(generator: Generator) -> str | None:
    return None if generator.algorithm is None else algorithm_name(generator.algorithm) or None


def seed_type_of(generator: Generator) -> str | None:
    if generator.seed_type:
        return seed_type_name(generator.seed_type)
    return "int" if isinstance(generator.seed, int) else None


def draws_by_generator(c: Context, events: list[Placed[Event]]) -> dict[str | None, list[Placed[Random]]]:
    """A draw need not name the only generator there is."""
    generators = c.manifest.generators or {}
    only = next(iter(generators)) if len(generators) == 1 else None
    draws: dict[str | None, list[Placed[Random]]] = {}
    for placed in events:
        if isinstance(placed.event, Random):
            name = only if placed.event.generator is None else placed.event.generator
            draws.setdefault(name, []).append(cast("Placed[Random]", placed))
    return draws


def _seed_of(generator: Generator) -> str | None:
    """Spellings of one number are one seed, but only where the seed is known to be a number."""
    if generator.seed is None:
        return None
    try:
        return str(whole_number(str(generator.seed)) if seed_type_of(generator) == "int" else generator.seed)
    except ValueError:
        return str(generator.seed)


@rule(
    "generator.recorded",
    SEEDED,
    "The manifest lists its generators, and every draw comes from one of them.",
    "Record each generator in `generators`, or an empty section with entropy watched if there is none.",
)
def recorded(c: Context) -> list[Finding]:
    generators, capture = c.manifest.generators, c.manifest.capture
    if generators is None:
        return [c.unknown("No random generator was recorded.")]
    if not generators and not (capture and capture.watched):
        return [c.unknown("The run lists no generator, but entropy was not watched, so it may have had one.")]
    strays = (
        c.unknown(
            "A draw comes from a generator that the manifest does not list.", found=placed.event.generator, at=placed
        )
        for placed in c.events_of(Random)
        if placed.event.generator not in generators and not (placed.event.generator is None and len(generators) == 1)
    )
    clean = (
        f"{count(len(generators), 'generator')} recorded."
        if generators
        else "The run used no generator, and needs no seed."
    )
    return c.or_passes(first_few(strays), clean)


@rule(
    "generator.algorithm",
    SEEDED,
    "Each generator names a seedable algorithm, the same in the target.",
    "Record the algorithm, never use OS entropy as a generator, and replay with the recorded algorithm.",
)
def algorithm(c: Context) -> Iterator[Finding]:
    for name, generator, target in _pairs(c):
        own = algorithm_of(generator)
        if own is None:
            yield c.fails(f"Generator {name} has no algorithm, and a seed alone does not identify a stream.")
        elif own == "OS_URANDOM":
            yield c.fails(f"Generator {name} is OS_URANDOM, which no seed can replay.", found=own)
        else:
            findings = c.in_target(f"the algorithm of generator {name}", own, algorithm_of(target))
            yield from c.or_passes(findings, f"Generator {name} uses {own}.", found=own)


@rule(
    "generator.seed",
    SEEDED,
    "Each generator has a seed and a seed type, the same in the target.",
    'Record the seed as text with its `seed_type`: 42 and "42" give different streams.',
)
def seed(c: Context) -> Iterator[Finding]:
    for name, generator, target in _pairs(c):
        own, own_type = _seed_of(generator), seed_type_of(generator)
        if own is None or not own.strip():
            yield c.fails(f"Generator {name} has a blank seed.", found=generator.seed)
            continue
        findings = [
            *c.in_target(f"the seed of generator {name}", own, _seed_of(target)),
            *c.in_target(f"the seed type of generator {name}", own_type, seed_type_of(target)),
        ]
        if own_type is None:
            findings.append(c.warns(f"The seed type of generator {name} was not recorded."))
        elif own_type == "int" and not _WHOLE_NUMBER.fullmatch(own.strip()):
            findings.append(c.unknown(f"The seed of generator {name} is typed as a number, but is none.", found=own))
        yield from c.or_passes(findings, f"Generator {name} has its seed and seed type.", found=own)


def _implementation_of(generator: Generator) -> str | None:
    if not generator.implementation:
        return None
    families = families_named(generator.implementation)
    is_plain = len(families) == 1 and families[0] in (Family.CPYTHON, Family.RANDOM_STATE, Family.NUMPY)
    return families[0].value if is_plain else generator.implementation.strip().lower()


def _difference(generator: Generator, target: Generator) -> Result:
    """A loose name such as "numpy" may or may not mean the implementation that the other side names."""
    own, stated = (set(families_named(item.implementation or "")) for item in (generator, target))
    return Result.UNKNOWN if own & stated and len(own | stated) > 1 else Result.FAIL


def _is_guaranteed(c: Context, draws: list[Placed[Random]], generator: Generator, other_version: str) -> bool:
    family = next(iter(families_named(generator.implementation or "")), None)
    if family in _FROZEN_FAMILIES:
        return True
    if family is Family.CPYTHON and not all(
        version.startswith("3.") for version in (generator.version or "", other_version)
    ):
        return False
    if family is None or "random" not in c.boundaries or not draws:
        return False
    return {placed.event.method for placed in draws} <= _GUARANTEED_METHODS.get(family, set())


@rule(
    "generator.implementation",
    SEEDED,
    "Each generator's implementation is the same in the target, in a version that gives the same stream.",
    "Record implementation and version, and replay with that version.",
)
def implementation(c: Context) -> Iterator[Finding]:
    draws = draws_by_generator(c, c.exhibit.events) if c.has_target else {}
    for name, generator, target in _pairs(c):
        own, what = _implementation_of(generator), f"the implementation of generator {name}"
        if own is None:
            yield c.warns(f"The implementation of generator {name} was not recorded, and each gives its own stream.")
            continue
        findings = list(c.in_target(what, own, _implementation_of(target), _difference(generator, target)))
        versions = {"expected": generator.version, "found": target.version}
        if generator.version is None:
            findings.append(c.warns(f"The version of {what} was not recorded."))
        elif not findings and target.version != generator.version:
            differs = "another version" if target.version else "an unstated version"
            if _is_guaranteed(c, draws.get(name, []), generator, target.version or ""):
                findings.append(
                    c.passes(
                        f"The target has {differs} of {own}, but the stream this run uses is guaranteed.", **versions
                    )
                )
            else:
                findings.append(
                    c.unknown(f"The target has {differs} of {own}, whose stream is not guaranteed.", **versions)
                )
        yield from c.or_passes(findings, f"Generator {name} is {generator.implementation} {generator.version}.")


def _parameters_of(generator: Generator) -> tuple[Json | None, list[str]]:
    """The parameters by name, and the names that are given two values."""
    if not isinstance(generator.parameters, list):
        return generator.parameters, []
    pairs = [(str(pair[0]) if pair else "", pair[1] if len(pair) == 2 else pair[1:]) for pair in generator.parameters]
    by_name = dict(pairs)
    return by_name, sorted({name for name, value in pairs if not equal(by_name[name], value)})


@rule(
    "generator.parameters",
    SEEDED,
    "The parameters that turn each generator's words into choices are recorded once each, the same in the target.",
    "Record every bound, weight and threshold that a draw is held against, and replay with the same ones.",
)
def parameters(c: Context) -> Iterator[Finding]:
    for name, generator, target in _pairs(c):
        (own, contradictory), (stated, contradictory_there) = _parameters_of(generator), _parameters_of(target)
        if own is None:
            yield c.fails(
                f"Generator {name} has no consumption parameters: the same words could have led to other choices."
            )
        elif contradictory or contradictory_there:
            where = "" if contradictory else " in the target"
            message = (
                f"Generator {name} has contradictory values{where} for {listed(contradictory or contradictory_there)}."
            )
            yield c.unknown(message, found=(generator if contradictory else target).parameters)
        else:
            findings = list(c.settings_in_target(f"generators.{name}.parameters", own, stated))
            if not own:
                findings.append(c.warns(f"Generator {name} states that it has no consumption parameters."))
            yield from c.or_passes(findings, f"Generator {name} has its consumption parameters.", found=own)


@rule(
    "generator.derivation",
    SEEDED,
    "A derived seed is the one that its root and identifier give, and no two generators share a stream.",
    "Derive each child seed from the root with `sha256-32`, under an identifier of its own.",
)
def derivation(c: Context) -> Iterator[Finding]:
    children: dict[int, str] = {}
    for name, generator, _ in _pairs(c):
        origin = generator.derived_from
        if origin is None:
            continue
        try:
            if origin.scheme != DERIVATION_SCHEME or origin.identifier is None:
                raise ValueError
            child = derive_seed(whole_number(str(origin.root)), origin.identifier)
        except ValueError:
            yield c.warns(
                f"The derivation of generator {name} cannot be checked.",
                expected=DERIVATION_SCHEME,
                found=origin.model_dump(),
            )
            continue
        details = {"expected": str(child), "found": generator.seed}
        if _seed_of(generator) != str(child):
            yield c.fails(f"The seed of generator {name} is not the one that its root gives.", **details)
        elif children.setdefault(child, name) != name:
            yield c.warns(f"Generators {children[child]} and {name} were derived to the same seed.", **details)
        else:
            yield c.passes(f"The seed of generator {name} follows from its root.", **details)


@rule(
    "generator.shared",
    SEEDED,
    "No generator is shared by concurrent tasks, whose order would decide who gets which draw.",
    "Give each task its own generator, derived from the root seed.",
)
def shared(c: Context) -> Iterator[Finding]:
    draws = draws_by_generator(c, c.events)
    for name, generator, _ in _pairs(c):
        own = draws.get(name, [])
        drawers = [(placed.event.task, placed.event.parent) for placed in own]
        second = next((placed for placed, drawer in zip(own, drawers, strict=True) if drawer != drawers[0]), None)
        if second:
            message = f"Generator {name} is shared by {len(set(drawers))} tasks, so their order decides the draws."
            yield c.say(Result.UNKNOWN if _is_raced(c, generator, own) else Result.WARN, message, at=second)
        elif generator.scope == "global":
            yield c.warns(
                f"Generator {name} is the process's global one, which any concurrent task or library can advance."
            )
        elif own:
            yield c.passes(f"No second task is recorded as drawing from generator {name}.")


def _is_raced(c: Context, generator: Generator, draws: list[Placed[Random]]) -> bool:
    """Another recorder's `task` may only name a part of the work. Ours is a thread or an asynchronous task."""
    tasks = {placed.event.task for placed in draws}
    is_ours = lookup(c.exhibit.raw, "capture.recorder") is not None
    is_concurrent = is_ours or generator.scope == "global" or any("thread" in str(task).lower() for task in tasks)
    return len(tasks) > 1 and is_concurrent


@rule(
    "generator.hash_order",
    SEEDED,
    "Python's hash order, which decides what a draw picks from a set, was pinned.",
    "Set `PYTHONHASHSEED` before Python starts, to the same value in the replay.",
)
def hash_order(c: Context) -> Iterator[Finding]:
    own, stated = (lookup(raw, "environment.runtime.pythonhashseed") for raw in (c.exhibit.raw, c.target_raw))
    if own == "random":
        yield c.warns("PYTHONHASHSEED was not set, so the same draws can pick other items from a set.")
    elif own is not None and stated is not None and str(own) != str(stated):
        yield c.warns("The target has another PYTHONHASHSEED, so sets have another order.", expected=own, found=stated)
    elif own is not None:
        yield c.passes("Hash order was pinned.", found=own)


RULES = (recorded, algorithm, seed, implementation, parameters, derivation, shared, hash_order)
