"""Commands come at any moment, also while the view that they act on is being rebuilt."""

import random

import pytest
from PySide6.QtWidgets import QApplication

from tests.support import calls, write_run
from viewer.graph.scene import Shape
from viewer.present.selection import Selection

# These wait for an answer, as does any title that ends in an ellipsis, or are slow and rebuild nothing.
LEFT_OUT = {"quit", "save", "about", "manual", "demo", "target-here", "theme-light", "theme-dark", "theme-system"}
REBUILDING = ["overview", "focus", "fold", "unfold-all", "split", "match-tool", "match-action", "remove", "back"]


@pytest.fixture
def runs(user, tmp_path):
    """Three tasks, each with two forks."""
    for task in "xyz":
        for name, steps in {"a": "abcdefgh", "b": "abcdefgi", "c": "abj"}.items():
            changes = {"task.id": task, "outcome.status": "failure" if name == "c" else "success"}
            write_run(tmp_path / "runs" / f"{task}{name}", calls(steps), changes)
    user.drop(tmp_path / "runs")
    return tmp_path / "runs"


def trigger(user, *names):
    for name in names:
        user.window.commands[name].trigger()


def test_going_to_a_fork_waits_for_the_drawing_that_is_under_way(user, runs):
    user.command("overview")
    trigger(user, "overview", "next-fork", "next-fork")
    user.settle()
    [node] = user.state.selection.nodes
    assert (node.shape, node.tree, node.last) == (Shape.FORK, user.state.trees[0], 7)


def test_a_node_of_a_tree_that_was_replaced_selects_its_runs(user, runs):
    old = user.marks("fork")[0].node
    user.command("match-tool")
    user.state.select(Selection.of_nodes([old]))
    assert (user.state.selection.nodes, user.state.selection.runs) == ((), old.runs)


def test_a_run_that_was_removed_cannot_be_selected(user, runs):
    gone = user.state.runs[0]
    user.state.remove_runs([gone])
    user.settle()
    user.state.select_runs([gone])
    assert user.state.selection.runs == () and user.state.tree in user.state.trees


@pytest.mark.parametrize("seed", range(2))
def test_a_random_walk_over_the_commands_raises_nothing(user, runs, seed):
    """An error in a handler fails the test through pytest-qt, and one in a job through the `user` fixture."""
    draw, state = random.Random(seed), user.state
    names = [name for name, action in user.window.commands.items() if not action.text().endswith("…")]
    names = [name for name in names if name not in LEFT_OUT] + [*REBUILDING, "next-fork", "previous-fork"] * 2
    for _ in range(200):
        trigger(user, draw.choice(names))
        chance, marks = draw.random(), user.canvas.index.scene.marks
        if chance < 0.2 and marks:
            state.select(Selection.of_nodes([draw.choice(marks).node]))
        elif chance < 0.5:
            QApplication.processEvents()
        elif chance < 0.6:
            user.settle()
        if len(state.evidence.runs) < 4 and not state.is_opening:
            state.open_paths([str(runs)])
        assert all(node.tree in state.trees for node in state.selection.nodes)
        assert state.tree in state.trees or not state.trees
    user.settle()
