"""Words for a place in the graph, for titles, tooltips and screen readers."""

from viewer.compare.steps import step_content
from viewer.errors import TrajscopeError
from viewer.graph.match import MatchRule
from viewer.graph.scene import Node, Shape
from viewer.graph.tree import Tree
from viewer.model.transcript import StepFlag
from viewer.text import count, listed, show_value

_FLAG_WORDS = {
    StepFlag.ALTERED: "a change made after sealing",
    StepFlag.BYPASS: "an entropy bypass",
    StepFlag.GAP: "a gap in the evidence",
    StepFlag.CUT: "a cut result",
    StepFlag.NO_RESULT: "an action without a result",
    StepFlag.TRANSITION: "a mid-run change",
    StepFlag.REFUSED: "a refused action",
    StepFlag.ERROR: "an error",
    StepFlag.NESTED: "a sub-agent",
}


def node_title(node: Node) -> str:
    if node.shape is Shape.ENVIRONMENT:
        return "Environment"
    if node.shape is Shape.FORK:
        return fork_title(node.tree, node.last)
    if node.shape is Shape.OUTCOME:
        return node.runs[0].label if len(node.runs) == 1 else f"End of {count(len(node.runs), 'run')}"
    if node.call:
        return f"Call {node.call}"
    return f"Step {node.number}" if node.number.isdigit() else f"Steps {node.number.replace('–', ' to ')}"


def position_unit(tree: Tree) -> str:
    """What a tree's positions count."""
    return "change" if tree.rule is MatchRule.CHANGE else "step"


def fork_title(tree: Tree, after: int) -> str:
    return f"Fork after {position_unit(tree)} {after}" if after else "Fork at the start"


def flags_sentence(flags: int) -> str:
    found = [words for flag, words in _FLAG_WORDS.items() if flags & flag]
    return f"Holds {listed(found, 8)}." if found else ""


def node_summary(node: Node, flags: int) -> list[str]:
    run = node.runs[0]
    lines = [node_title(node)]
    if node.shape is Shape.OUTCOME:
        lines.append(f"Outcome: {run.summary.outcome_text} · {count(run.step_count, 'step')} · {run.integrity}")
    elif node.shape is Shape.FORK:
        drift = listed(node.tree.drift_at(node.branch)) or "no"
        lines.append(
            f"{count(len(node.tree.children(node.branch)), 'branch', 'branches')}, with {drift} drift between them"
        )
    elif node.shape is not Shape.ENVIRONMENT and not node.call:
        lines += _calls(node)
    if node.shape is not Shape.OUTCOME or len(node.runs) > 1:
        lines.append(f"{count(len(node.runs), 'run')}: {listed((run.label for run in node.runs), 4)}")
    return [*lines, *filter(None, [flags_sentence(flags)])]


def _calls(node: Node) -> list[str]:
    run, positions = node.runs[0], range(node.first, node.last + 1)
    try:
        steps = [step_content(run, node.tree.step_of(run, position)) for position in positions[:6]]
    except TrajscopeError as error:
        return [str(error)]
    if len(steps) > 1:
        return [step.call_text(90) for step in steps] + ["…"] * (len(positions) > len(steps))
    result = steps[0].result
    return [steps[0].call_text(240), *([f"→ {show_value(result.get('output', result), 240)}"] if result else [])]
