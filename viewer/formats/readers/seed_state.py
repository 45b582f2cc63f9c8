"""The seed-state manifest: one generator's algorithm, seed and parameters under a digest."""

from collections.abc import Iterator
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.files.jsontext import NotJson, parse
from viewer.formats.draft import Draft, section, stated
from viewer.formats.node import Node
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.model.sections import algorithm_name


def _is_seed_state(entry: Node) -> bool:
    if not entry.has("context") or not isinstance(entry.value["context"], dict):
        return False
    return "replay_digest" in entry.value or {"algorithm", "initial_seed"} <= entry.value["context"].keys()


def recognises(source: Source) -> bool:
    return source.holds(_is_seed_state)


def read(source: Source) -> Iterator[Draft]:
    for entry in source.matching(_is_seed_state):
        context, draft = entry["context"], Draft(source, source.location.stem, entry)
        algorithm, bypass = context.name_at("algorithm"), context["external_entropy_bypass"]
        generator = section(
            algorithm=algorithm and algorithm_name(algorithm),
            seed=context.name_at("initial_seed"),
            parameters=_parameters(context["consumption_parameters"]),
        )
        if not isinstance(bypass.value, bool):
            bypass.fault("should be true or false")
        if bypass.value:
            draft.add("entropy_bypass", bypass, source="not named", critical=True)
        draft.manifest = {
            "generators": {"main": generator or {}},
            "capture": {"seed_state": stated({"context": context.value, "replay_digest": entry.get("replay_digest")})},
        }
        yield draft


def _parameters(pairs: Node) -> Any:
    """An object by name, or the pairs themselves where they contradict each other."""
    if not pairs:
        return None
    values: list[list[Any]] = []
    for pair in pairs:
        if isinstance(pair.value, list) and len(pair.value) == 2 and isinstance(pair.value[0], str):
            values.append([pair.value[0], _number_or_text(pair.value[1])])
        else:
            pair.fault("should be a name and a value")
    by_name = dict(map(tuple, values))
    return by_name if all(canonical(by_name[name]) == canonical(value) for name, value in values) else values


def _number_or_text(value: Any) -> Any:
    # The format writes every value as text, and "0.70" must not differ from "0.7".
    try:
        number = parse(value.encode("ascii", "replace")) if isinstance(value, str) else value
    except NotJson:
        return value
    return number if type(number) in (int, float) else value


READER = Reader("seed-state", "seed-state manifest", recognises, read)
