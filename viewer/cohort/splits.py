"""The ways in which one task's runs divide. Nothing here looks at an outcome, or the shuffles would not be fair."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from viewer.cohort.groups import Task
from viewer.compare.steps import StepContent, step_content, step_differences
from viewer.compare.values import Change, shown_sides
from viewer.errors import TrajscopeError
from viewer.graph.deeds import deeds_of
from viewer.graph.masks import MaskingDigester
from viewer.graph.match import Matching, MatchRule
from viewer.graph.merge import build_tree
from viewer.graph.tracks import Track, tracks_of
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Run
from viewer.text import one_line, show_value
from viewer.text.redact import Redactor


class Way(NamedTuple):
    runs: list[Run]
    # The step that the first of the runs makes there, and its tool; None where they make none.
    step: int | None = None
    tool: str | None = None


class Pattern(StrEnum):
    """What forks in different tasks can have in common."""

    NEXT = "next"
    ENDS = "ends"
    ARGUMENTS = "arguments"
    OMITS = "omits"


class Kind(NamedTuple):
    pattern: Pattern
    tool: str

    @property
    def sides(self) -> tuple[str, str]:
        tool = one_line(self.tool, 60)
        return {
            Pattern.NEXT: (f"calls {tool} next", "calls another tool"),
            Pattern.ENDS: (f"ends without {tool}", f"goes on to {tool}"),
            Pattern.ARGUMENTS: (f"makes a rarer {tool} call", "makes the commonest"),
            Pattern.OMITS: (f"never calls {tool}", "calls it"),
        }[self.pattern]


@dataclass(eq=False)
class Split:
    """The first way against all the others."""

    task: Task
    ways: list[Way]
    # None for a step that some runs omit, wherever the others make it.
    after_step: int | None = None
    matching: Matching = field(default_factory=Matching)
    tracks: Mapping[Run, Track] = field(default_factory=dict)

    @property
    def is_omitted(self) -> bool:
        """Whether the other runs never make the first way's step, even later."""
        run, step = self.chosen[0], self.ways[0].step
        if not (step and run.tools):
            return False
        keys = {key for key, at in zip(self._keys(run), self.tracks[run].numbers, strict=True) if at == step}
        return bool(keys.difference(*map(self._keys, self.others)))

    def _keys(self, run: Run) -> list[bytes]:
        return self.tracks[run].keys

    def _substitute(self, omitted: Way) -> Way | None:
        """Another call to the same tool, which all the omitting runs make and none of the others."""
        theirs = set.intersection(*(set(self._keys(run)) for run in self.chosen))
        theirs.difference_update(*map(self._keys, omitted.runs))
        run = self.chosen[0]
        steps = (at for key, at in zip(self._keys(run), self.tracks[run].numbers, strict=True) if key in theirs)
        ways = (Way([run], at, step_tool(run, at, self.matching.rule)) for at in steps)
        return next((way for way in ways if way.tool == omitted.tool), None)

    @property
    def chosen(self) -> list[Run]:
        return self.ways[0].runs

    @cached_property
    def others(self) -> list[Run]:
        return [run for way in self.ways[1:] for run in way.runs]

    @cached_property
    def labels(self) -> list[str]:
        """What each way does. This reads the evidence, so it is left until it is shown."""
        return [self._label(way) for way in self.ways]

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor()

    def _label(self, way: Way) -> str:
        if way.tool is None:
            making = [other for other in self.ways if other.tool]
            if self.after_step is None:
                instead = self._substitute(making[0])
                if instead is None:
                    return f"omits {self._label(making[0])}"
                return self._call(instead, making[0])
            tools = {other.tool for other in making}
            return f"ends, omitting {one_line(str(tools.pop()), 60)}" if len(tools) == 1 else "ends"
        rival = next((other for other in self.ways if other is not way and other.tool == way.tool), None)
        return self._call(way, self._substitute(way) if self.after_step is None else rival)

    def _call(self, way: Way, rival: Way | None) -> str:
        try:
            detail = _detail(way, rival, self.matching, self._redactor)
        except TrajscopeError:
            detail = "(changed on disk)"
        return f"{one_line(str(way.tool), 60)} {detail}".strip()


def step_tool(run: Run, step: int, rule: MatchRule) -> str:
    """A coding agent's every step may be `bash`, so by effect a command is named by what it did too."""
    tool = run.transcript.steps.names[step - 1]
    calls = deeds_of(run).steps[step - 1] if rule.needs_effects else []
    return f"{tool} ({deeds_of(run).activity.leading(calls[0])[0].kind})" if calls and calls[0].is_command else tool


def _redacted(content: StepContent, redactor: Redactor) -> StepContent:
    """Labels go into exports, and a credential that has been shortened can no longer be recognised there."""
    return replace(content, arguments=redactor.value(content.arguments), result=redactor.value(content.result))


def _detail(way: Way, rival: Way | None, matching: Matching, redactor: Redactor) -> str:
    """The argument that sets a call apart from a rival call to the same tool, or else its first arguments."""
    if way.step is None or (matching.rule is MatchRule.TOOL and way.runs[0].tools):
        return ""
    content = _redacted(step_content(way.runs[0], way.step), redactor)
    if rival and rival.step:
        found = step_differences(content, _redacted(step_content(rival.runs[0], rival.step), redactor))
        digester = MaskingDigester(matching.masks)
        found = [item for item in found if not digester.hides(item.parts, item.a, item.b)]
        if not found:
            return f"as in {one_line(way.runs[0].label, 60)}"
        name = next((part for part in reversed(found[0].parts[1:]) if isinstance(part, str)), "")
        value = "absent" if found[0].change is Change.ONLY_B else shown_sides(found[0], 36)[0]
        return f"{'→ ' * (found[0].parts[0] == 'result')}{one_line(name, 24)} {value}".strip()
    if isinstance(content.arguments, dict):
        return one_line(" ".join(show_value(value, 36) for value in content.arguments.values()), 36)
    return one_line(show_value(content.arguments, 200).removeprefix(content.name).strip(), 36)


def splits_of(task: Task, matching: Matching) -> tuple[list[Split], dict[Kind, list[Split]]]:
    """The task's own splits, each division of its runs once; and its part in each kind, each run at most once."""
    tree = build_tree(task.runs, matching)
    matching, tracks = tracks_of(task.runs, matching)
    own: dict[frozenset[frozenset[Run]], Split] = {}
    kinds: dict[Kind, list[Split]] = {}
    counted: dict[Kind, set[Run]] = {}

    def add(split: Split) -> None:
        own.setdefault(frozenset({frozenset(split.chosen), frozenset(split.others)}), split)

    for fork in tree.forks:
        ways, after = _ways(tree, fork), tree.fork_step(fork)
        for way in ways[: 1 if len(ways) == 2 else None]:
            add(Split(task, [way, *(other for other in ways if other is not way)], after, matching, tracks))
        for kind, chosen, others in _kinds(ways):
            if chosen and others and counted.setdefault(kind, set()).isdisjoint(chosen + others):
                counted[kind].update(chosen + others)
                kinds.setdefault(kind, []).append(Split(task, [Way(chosen), Way(others)], after))
    makers, callers = _makers(tracks, matching.rule)
    for way in makers:
        if omitting := _without(task.runs, way.runs):
            add(Split(task, [Way(omitting), way], None, matching, tracks))
    for tool, runs in callers.items():
        if omitting := _without(task.runs, runs):
            kinds[Kind(Pattern.OMITS, tool)] = [Split(task, [Way(omitting), Way(runs)])]
    return list(own.values()), kinds


def _without(runs: list[Run], others: list[Run]) -> list[Run]:
    left_out = set(others)
    return [run for run in runs if run not in left_out] if len(others) < len(runs) else []


def _ways(tree: Tree, fork: Branch) -> list[Way]:
    """Ending first, then the rarer ways, since those are what a reader would call the departure."""
    ways = []
    for child in tree.children(fork):
        step = tree.step_of(child.runs[0], child.first) if len(child) else None
        ways.append(Way(child.runs, step, step_tool(child.runs[0], step, tree.rule) if step else None))
    return sorted(ways, key=lambda way: (way.tool is not None, len(way.runs)))


def _kinds(ways: list[Way]) -> Iterator[tuple[Kind, list[Run], list[Run]]]:
    ending = [run for way in ways if way.tool is None for run in way.runs]
    for tool in sorted({way.tool for way in ways if way.tool is not None and way.runs[0].tools}):
        same = [way for way in ways if way.tool == tool]
        callers = [run for way in same for run in way.runs]
        yield Kind(Pattern.ENDS, tool), ending, callers
        yield (
            Kind(Pattern.NEXT, tool),
            callers,
            [run for way in ways if way.tool not in (tool, None) for run in way.runs],
        )
        if len(same) > 1 and len(same[-1].runs) > len(same[-2].runs):
            yield Kind(Pattern.ARGUMENTS, tool), [run for way in same[:-1] for run in way.runs], same[-1].runs


def _makers(tracks: Mapping[Run, Track], rule: MatchRule) -> tuple[list[Way], dict[str, list[Run]]]:
    """For each distinct step the runs that make it, earliest first; and for each tool the runs that call it."""
    by_key: dict[bytes, Way] = {}
    by_tool: dict[str, list[Run]] = {}
    for run, track in tracks.items():
        tools = [step_tool(run, step, rule) for step in track.numbers]
        for step, key, tool in zip(track.numbers, track.keys, tools, strict=True):
            way = by_key.get(key) or by_key.setdefault(key, Way([], step, tool))
            if not way.runs or way.runs[-1] is not run:
                way.runs.append(run)
        for tool in dict.fromkeys(tools if run.tools else ()):
            by_tool.setdefault(tool, []).append(run)
    # A step that only one run makes is that run's quirk; a fork that it starts is counted as a fork.
    distinct = {tuple(way.runs): way for way in sorted(by_key.values(), key=lambda way: -(way.step or 0))}
    return sorted((way for way in distinct.values() if len(way.runs) > 1), key=lambda way: way.step or 0), by_tool
