"""Short names for environments and steps, as a drawing has room for."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import canonical
from viewer.graph.match import MatchRule
from viewer.graph.names import short_names as short_names
from viewer.graph.tree import Branch, Tree
from viewer.model.sections import Category, drift_sections
from viewer.store.digests import normal_arguments
from viewer.store.events import read_events
from viewer.text import code_line, one_line, short_digest, show_value

_MOST_COMPARED = 12
_OTHERWISE = {MatchRule.RESULT: "result", MatchRule.EFFECT: "effect", MatchRule.CHANGE: "change"}
Fields = dict[tuple[str | int, ...], Any]


def _fields(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(item, (*path, key))
    else:
        yield path, value


def _telling_path(alternatives: Sequence[Fields]) -> tuple[str | int, ...] | None:
    """The field that best tells the alternatives apart."""
    paths = dict.fromkeys(path for fields in alternatives for path in fields)

    def score(path: tuple[str | int, ...]) -> tuple[int, int]:
        present = [canonical(fields[path]) for fields in alternatives if path in fields]
        return len(set(present)) + (len(present) < len(alternatives)), len(present)

    best = max(paths, key=score, default=None)
    return best if best is not None and score(best)[0] > 1 else None


def _field_name(path: tuple[str | int, ...]) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "")


def environment_names(tree: Tree) -> list[str]:
    """For each environment node: the commit, or else the field in which it differs from the others."""
    sections = [
        dict(_fields(drift_sections(node.runs[0].raw_manifest())[Category.ENVIRONMENT])) for node in tree.environments
    ]
    anchors = [
        ("environment", "repository", "commit"),
        ("environment", "runtime", "os_image"),
        ("task", "rules_sha256"),
    ]
    for path in anchors:
        names = [short_digest(str(fields.get(path, "not recorded"))) for fields in sections]
        if len(set(names)) == len(names) and any(path in fields for fields in sections):
            return [
                one_line(("rules " if path[0] == "task" and name != "not recorded" else "") + name, 24)
                for name in names
            ]
    telling = _telling_path(sections[:_MOST_COMPARED])
    if telling is None:
        return ["not recorded"] * len(sections)
    values = (
        short_digest(show_value(fields[telling], 80)) if telling in fields else "not recorded" for fields in sections
    )
    return [f"{one_line(_field_name(telling), 18)} {one_line(value, 14)}" for value in values]


def _first_action(tree: Tree, branch: Branch) -> Fields:
    run = branch.runs[0]
    steps = run.transcript.steps
    try:
        [event] = read_events(run.transcript, [steps.action_event[tree.step_of(run, branch.first) - 1]])
    except TrajscopeError:
        return {(): "(changed on disk)"}
    value = event.get("text") if steps.are_replies else normal_arguments(event.get("arguments"))
    if isinstance(value, str) and not steps.are_replies:
        value = value.removeprefix(event["name"]).strip() or {}
    return dict(_fields(value)) if value != {} else {}


def step_name(tree: Tree, branch: Branch, position: int) -> str:
    run = branch.runs[0]
    return run.transcript.steps.names[tree.step_of(run, position) - 1]


def way_details(
    tree: Tree, fork: Branch, limit: int = 30, always: bool = True, labels: Mapping[Branch, str] | None = None
) -> dict[Branch, str]:
    """For each way out of a fork: the argument that sets its first step apart from the others of that name.

    `labels` are the ways' names where they do not go by their tools'.
    """
    by_tool: dict[str, dict[Branch, Fields]] = {}
    for child in tree.children(fork):
        if len(child):
            name = labels[child] if labels else step_name(tree, child, child.first)
            by_tool.setdefault(name, {})[child] = _first_action(tree, child)
    details = {}
    for ways in by_tool.values():
        if len(ways) == 1 and not always:
            continue
        telling = _telling_path(list(ways.values())[:_MOST_COMPARED])
        for child, fields in ways.items():
            if telling is None and len(ways) > 1:
                details[child] = "same call, other " + _OTHERWISE.get(tree.rule, "result or words")
            elif telling is None:
                details[child] = one_line(
                    " ".join(show_value(value, limit) for value in list(fields.values())[:4]), limit
                )
            else:
                texts = [other[telling] for other in ways.values() if isinstance(other.get(telling), str)]
                name = one_line(_field_name(telling), 14)
                room = limit - len(name) - bool(name)
                shown = _from_difference(fields[telling], texts, room) if telling in fields else "absent"
                details[child] = one_line(f"{name} {shown}".strip(), limit)
    return details


def _from_difference(value: Any, others: list[str], limit: int) -> str:
    """Long texts that begin alike are shown from shortly before where they differ."""
    if not isinstance(value, str):
        return show_value(value, limit)
    shared = max((len(os.path.commonprefix([value, other])) for other in others if other != value), default=0)
    is_hidden = shared > limit // 2 and len(value) > limit
    return code_line("…" + value[shared - limit // 4 :] if is_hidden else value, limit)
