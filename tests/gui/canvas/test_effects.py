import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from tests.compare.agents import shell
from tests.graph.drawn import against_expectations, texts_of, two_ways_to_one_fix
from tests.gui.activity.test_tab import incident
from tests.support import calls, write_run
from viewer.graph.scene import FAILURES, Face, Tie
from viewer.gui.canvas.minimap import Minimap


@pytest.fixture
def save_svg(user, tmp_path, monkeypatch):
    def save():
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "shown.svg"), ""))
        user.command("svg")
        return (tmp_path / "shown.svg").read_bytes()

    return save


def show(user, *paths):
    user.window.resize(1280, 720)
    user.drop(*paths)
    user.command("tab-graph")
    return user.canvas.index.scene


def strong_links(scene):
    return [(link.upper.number, link.lower.number) for link in scene.links if link.tie is Tie.CHANGE]


def assert_all_is_legible(user):
    scene, camera = user.canvas.index.scene, user.canvas.camera
    assert camera.zoom * min(face.value[0] for face in Face) >= 10
    assert camera.viewRect().width() >= scene.width and camera.viewRect().height() >= scene.height


def test_steps_show_their_effects_and_the_same_change_is_linked(user, tmp_path):
    scene = show(user, two_ways_to_one_fix(tmp_path / "runs"))
    steps = {(mark.node.runs[0].id, mark.number): mark for mark in user.marks("step")}
    lasting = {place: mark.text for place, mark in steps.items() if mark.did.is_lasting}
    assert lasting == {("quick", "2"): "edit a.py", ("slow", "4"): "edit a.py"}
    assert [place for place, mark in steps.items() if mark.flags & FAILURES] == [("slow", "3")]
    assert "Not in the final patch." in steps["slow", "3"].notes
    assert strong_links(scene) == [("2", "4")]
    assert_all_is_legible(user)


def test_the_graph_and_the_comparison_are_saved_as_they_are_shown(user, tmp_path, save_svg):
    show(user, two_ways_to_one_fix(tmp_path / "runs"))
    user.command("theme-dark")
    svg = save_svg()
    assert user.window.graph().headline.plain in texts_of(svg)
    assert f'fill="{user.state.theme.background}"' in svg.decode().splitlines()[0]
    user.state.select_runs(user.state.runs)
    user.command("compare")
    assert "Steps, matched by effect" in texts_of(save_svg())


def test_a_sub_agent_unfolds_in_place_and_its_calls_can_be_selected(user, tmp_path):
    show(user, incident(tmp_path / "run"))
    user.click_mark(user.marks("step")[1])
    user.press("Return")
    assert [mark.number for mark in user.marks("step")] == ["1", "2", "2.1", "2.2", "3", "4", "5"]
    user.click_mark(user.marks("step")[3])
    assert user.state.selection.call == "2.2"
    assert "cat > state.ts" in user.text(user.window.inspector)
    user.press("U")
    assert len(user.marks("step")) == 5


def test_a_single_run_has_no_drift_in_its_legend_and_no_minimap(user, tmp_path):
    show(user, write_run(tmp_path / "run", shell("cat a.py", "rm a.py", "pytest")))
    for _ in range(4):
        user.command("zoom-in")
    graph = user.window.graph()
    assert [entry.words for entry in graph.legend.entries] == ["read", "test", "lasting change"]
    assert not graph.findChild(Minimap).isVisible()


def test_expected_actions_are_a_lane_linked_to_the_steps_that_make_them(user, tmp_path):
    scene = show(user, against_expectations(tmp_path / "run"))
    assert [mark.remark for mark in scene.reference.marks] == ["made", "made differently", "left out"]
    assert [(link.lower.number, link.tie) for link in scene.links] == [("1", Tie.CHANGE), ("2", Tie.DIFFERENT)]


def test_going_from_fork_to_fork_while_the_overview_is_drawn_again(user, tmp_path):
    for task in range(12):
        for way in "xy":
            write_run(tmp_path / f"runs/{way}{task}", calls(["start", way]), {"task.id": f"task {task}"})
    show(user, tmp_path / "runs")
    user.press("O")
    assert user.canvas.item.landmarks == []
    QTest.keySequence(user.canvas, QKeySequence("Alt+1"))
    for _ in range(30):
        QTest.keySequence(user.canvas, QKeySequence("]"))
        user.qtbot.wait(2)
    user.settle()
    user.press("]")
    [fork] = user.state.selection.nodes
    assert fork.tree in user.state.trees and (fork.shape, fork.tree.rule) == ("fork", "tool")


def test_three_real_ways_to_one_fix_fit_a_small_window(user, corpus, save_svg):
    scene = show(user, *corpus.glob("mini-swe-agent/astropy-12907-*"))
    assert strong_links(scene) == [("7", "16"), ("16", "37")]
    assert not scene.folded
    assert_all_is_legible(user)
    changes = [text for text in texts_of(save_svg()) if text.endswith(".py") and text[0].isdigit()]
    assert sorted(changes) == [
        "12 edit test_separable.py",
        "16 edit separable.py",
        "37 edit separable.py",
        "7 edit separable.py",
    ]
