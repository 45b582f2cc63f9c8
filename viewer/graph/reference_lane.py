"""The actions that a task expects, as a lane above its runs, and the links between neighbouring lanes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from math import inf

from viewer.graph.doings import FATES, Did, Doings, Expectation
from viewer.graph.scene import WIDEST_STEP, Lane, Link, Mark, Node, Rank, Scene, Shape, Tie
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Run
from viewer.text import listed

_WIDEST_PITCH = 200
_NARROWEST_PITCH = 8
_REMARKS = {"made": "as expected", "differently": "made differently"}
Places = dict[tuple[Run, int], Mark]


def neighbours(tree: Tree, root: Branch) -> list[tuple[Run, Run]]:
    """A run of each lane that ends, with one of the lane below it."""
    within = set(root.runs)
    ends = [branch.runs[0] for branch in tree.branches if not tree.children(branch) and branch.runs[0] in within]
    return list(pairwise(ends))


def places_of(scene: Scene, runs: Sequence[Run]) -> Places:
    """The mark of each step of these runs that is not folded away."""
    wanted, places = set(runs), Places()
    for mark in scene.marks:
        if (node := mark.node).shape is Shape.STEP and not node.call:
            for run in wanted.intersection(node.runs):
                places.setdefault((run, node.tree.step_of(run, node.first)), mark)
    return places


def lane_links(pairs: Sequence[tuple[Run, Run]], doings: Doings, places: Places) -> Iterator[Link]:
    for a, b in pairs:
        links = []
        for in_a, in_b, is_same_change in doings.links.get((a.content_sha256, b.content_sha256), ()):
            upper, lower = places.get((a, in_a)), places.get((b, in_b))
            if upper and lower and b not in upper.node.runs and a not in lower.node.runs:
                links.append(Link(upper, lower, Tie.CHANGE if is_same_change else Tie.EFFECT))
        yield from _untangled(links)


def _untangled(links: list[Link]) -> Iterator[Link]:
    """Links between changes always show. Any other is spare if it repeats or crosses one that does."""
    said: set[str] = set()
    ends = [(-inf, -inf), (inf, inf)]
    for link in sorted(links, key=lambda link: (link.tie is Tie.EFFECT, -link.upper.rank, link.upper.x)):
        upper, lower = link.upper, link.lower
        at = bisect_left(ends, (upper.x, lower.x))
        is_clear = ends[at - 1][1] <= lower.x <= ends[at][1]
        is_shown = link.tie is Tie.CHANGE or upper.rank is Rank.LASTING or (is_clear and upper.text not in said)
        if is_shown:
            said.add(upper.text)
            if is_clear:
                ends.insert(at, (upper.x, lower.x))
        yield link._replace(is_spare=not is_shown)


def note_links(links: Sequence[Link]) -> None:
    """Tells marks of the strong links at them, so that their lanes are lettered around those."""
    for upper, lower, tie, _ in links:
        if tie is not Tie.EFFECT:
            lower.is_linked |= lower.y > upper.y
            upper.is_shared = lower.is_shared = True


def expectations(runs: Sequence[Run], doings: Doings) -> dict[Run, list[Expectation]]:
    """For the runs that are held to the same actions as the first that is held to any."""
    held = {run: expected for run in runs if (expected := doings.expected.get(run.content_sha256))}
    asked = {run: [(each.name, each.arguments) for each in expected] for run, expected in held.items()}
    return {run: held[run] for run in held if asked[run] == next(iter(asked.values()))}


def reference_lane(
    tree: Tree,
    held: dict[Run, list[Expectation]],
    names: dict[Run, str],
    made: Sequence[Mark | None],
    span: tuple[float, float],
    y: float,
) -> Lane:
    """`made` are the steps that make its actions in the nearest run. Each action stands over its step if it can."""
    runs, actions, (left, right) = tuple(held), list(zip(*held.values(), strict=True)), span
    first_x, last_x = left + WIDEST_STEP, right - _WIDEST_PITCH + WIDEST_STEP
    pitch = min(max((last_x - first_x) / max(len(actions) - 1, 1), _NARROWEST_PITCH), _WIDEST_PITCH)
    lane, x = Lane(tree, None, runs, left, y, left, y, left, pitch=pitch), first_x - pitch
    for at, (fates, step) in enumerate(zip_longest(actions, made)):
        first, tally = fates[0], Counter(each.fate for each in fates)
        x = max(x + pitch, min(step.x if step else 0, last_x - pitch * (len(actions) - 1 - at)))
        is_change = first.role is first.role.CHANGE
        did = Did(str(at + 1), first.name, "", first.arguments, first.role, is_change and set(tally) != {"left_out"})
        node = Node(Shape.EXPECTED, tree, tree.trunk, at + 1, at + 1, runs)
        mark = Mark(node, x, y, min(pitch - 2, WIDEST_STEP), first.name, did=did)
        mark.rank = Rank.LASTING if is_change else Rank.TELLING
        words = [FATES[fate] if len(tally) == 1 else f"{tally[fate]} {FATES[fate]}" for fate in FATES if tally[fate]]
        mark.remark = ", ".join(words).replace("made differently", "differently") if len(tally) > 1 else words[0]
        mark.short_remark = f"{tally['made']}/{len(fates)} made" if len(tally) > 1 else words[0].removeprefix("made ")
        by_fate = {
            fate: [names[run] for run, each in zip(runs, fates, strict=True) if each.fate == fate] for fate in FATES
        }
        whose = (f"{FATES[fate].capitalize()} by {listed(some, 6)}." for fate, some in by_fate.items() if some)
        mark.notes = (f"Expected: {first.name} {first.arguments}", *whose)
        lane.marks.append(mark)
    lane.end_x = lane.marks[-1].x
    lane.overhang = max(right - lane.end_x, WIDEST_STEP)
    return lane


def reference_links(lane: Lane, held: dict[Run, list[Expectation]], places: Places, nearest: Run) -> Iterator[Link]:
    """Only the nearest run is linked. In every run, a step says if it makes an expected change, and how."""
    remarks: dict[Mark, set[str]] = {}
    for run, expected in held.items():
        for action, each in zip(lane.marks, expected, strict=True):
            if each.fate not in _REMARKS or not (mark := places.get((run, each.step or 0))):
                continue
            is_change = action.rank is Rank.LASTING
            if is_change:
                remarks.setdefault(mark, set()).add(_REMARKS[each.fate])
            if run is nearest:
                yield Link(
                    action, mark, Tie.DIFFERENT if each.fate != "made" else Tie.CHANGE if is_change else Tie.EFFECT
                )
    for mark, said in remarks.items():
        mark.remark = said.pop() if len(said) == 1 else "some as expected"
        mark.notes += (f"{mark.remark.capitalize()}.",)
