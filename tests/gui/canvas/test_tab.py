import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from tests.gui.driver import LEFT, NO_KEYS
from tests.support import call, calls, run_folder, seal, write_run
from viewer.gui.canvas.minimap import Minimap

SHIFT = Qt.KeyboardModifier.ShiftModifier
TRUNK = [f"tool{number}" for number in range(12)]


@pytest.fixture
def graph(user, tmp_path):
    """Three runs: a long trunk, a fork, and a second fork on one branch."""
    for name, rest in {"a": "xp", "b": "xq", "c": "y"}.items():
        changes = {"outcome.status": "failure", "environment.repository.commit": "c" * 40} if name == "c" else {}
        write_run(tmp_path / "runs" / name, calls([*TRUNK, *rest]), changes)
    user.drop(tmp_path / "runs")
    return user.window.graph()


def drag(user, start, end, modifiers=NO_KEYS):
    viewport = user.canvas.viewport()
    QTest.mousePress(viewport, LEFT, modifiers, start)
    for share in (0.3, 0.6, 1.0):
        user.qtbot.wait(15)
        user.move_mouse(viewport, start + (end - start) * share, LEFT, modifiers)
    QTest.mouseRelease(viewport, LEFT, modifiers, end)
    user.settle()


def colours_on(widget):
    image = widget.grab().toImage()
    return {image.pixel(x, y) for x in range(0, image.width(), 2) for y in range(0, image.height(), 2)}


def test_a_stretch_too_long_for_the_pane_folds_and_a_double_click_unfolds_it(user, tmp_path):
    user.drop(write_run(tmp_path / "long", calls(TRUNK * 25)))
    user.command("tab-graph")
    [fold] = user.marks("fold")
    assert fold.text == "298 steps"
    point = user.canvas.screen_point(fold)
    QTest.mouseClick(user.canvas.viewport(), LEFT, pos=point)
    QTest.mouseDClick(user.canvas.viewport(), LEFT, pos=point)
    QTest.mouseRelease(user.canvas.viewport(), LEFT, pos=point)
    user.settle()
    assert user.marks("fold") == []
    assert [mark.text for mark in user.marks("step")][:12] == TRUNK


def test_pan_zoom_and_fit(user, graph):
    fork, viewport = user.marks("fork")[0], user.canvas.viewport()
    home, zoom = user.canvas.screen_point(fork), user.canvas.camera.zoom
    drag(user, QPoint(30, 30), QPoint(130, 80))
    moved = user.canvas.screen_point(fork)
    assert (moved - home - QPoint(100, 50)).manhattanLength() <= 2
    at = QPointF(moved)
    wheel = QWheelEvent(
        at,
        viewport.mapToGlobal(at),
        QPoint(),
        QPoint(0, 240),
        Qt.MouseButton.NoButton,
        NO_KEYS,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(viewport, wheel)
    assert user.canvas.camera.zoom > zoom * 1.2
    assert (user.canvas.screen_point(fork) - moved).manhattanLength() <= 2
    user.press("F")
    assert (user.canvas.screen_point(fork) - home).manhattanLength() <= 2


def test_hover_lights_a_step_and_tells_its_call(user, graph):
    step, viewport = user.marks("step")[0], user.canvas.viewport()
    point = user.canvas.screen_point(step)
    user.move_mouse(viewport, point)
    assert user.canvas.item.look.hovered is step
    QApplication.sendEvent(viewport, QHelpEvent(QHelpEvent.Type.ToolTip, point, viewport.mapToGlobal(point)))
    assert "tool0" in QToolTip.text()
    assert "3 runs" in QToolTip.text()


def test_a_rubber_band_selects_what_it_holds(user, graph):
    points = [user.canvas.screen_point(mark) for mark in user.marks("environment")]
    drag(user, points[0] - QPoint(25, 25), points[-1] + QPoint(25, 25), SHIFT)
    assert [node.shape for node in user.state.selection.nodes] == ["environment"] * 2


def test_the_keyboard_walks_the_graph_and_goes_back(user, graph):
    user.press("]")
    assert user.state.selection.nodes[0].last == 12
    user.press("Right")
    assert "Step 13" in user.text(user.window.inspector)
    user.press("Right")
    assert "Fork after step 13" in user.text(user.window.inspector)
    user.press("Alt+Left")
    user.press("Alt+Left")
    assert "Fork after step 12" in user.text(user.window.inspector)
    user.press("Alt+Right")
    assert "Step 13" in user.text(user.window.inspector)


def test_focus_shows_one_subtree(user, graph):
    user.click_mark(user.marks("fork")[1])
    user.command("focus")
    assert {mark.node.runs[0].id for mark in user.marks("outcome")} == {"a", "b"}
    assert "These 2 runs share the first 13 actions" in user.text(graph)
    user.push("Show the whole tree")
    assert len(user.marks("outcome")) == 3


def test_split_by_environment_and_the_overview(user, graph):
    user.command("split")
    assert sorted(len(tree.runs) for tree in user.state.trees) == [1, 2]
    user.command("overview")
    assert len(user.marks("outcome")) == 3


def test_lanes_are_coloured_by_outcome_on_request(user, graph):
    [lane] = [lane for lane in user.canvas.index.scene.lanes if lane.branch and lane.runs == (user.run("c"),)]
    theme = user.state.theme
    assert user.canvas.item.look.lane_colour(lane.runs) == theme.lane
    user.command("colour-outcome")
    assert user.canvas.item.look.lane_colour(lane.runs) == theme.bad


def test_the_minimap_moves_the_view(user, graph):
    for _ in range(4):
        user.command("zoom-in")
    minimap = graph.findChild(Minimap)
    QTest.mouseClick(minimap, LEFT, pos=QPoint(12, 32))
    left = user.canvas.camera.viewRect().center().x()
    QTest.mouseClick(minimap, LEFT, pos=QPoint(130, 32))
    assert user.canvas.camera.viewRect().center().x() - left > user.canvas.index.scene.width * 0.8


@pytest.mark.parametrize("fault", ["none", "failure", "tampering"])
def test_zoomed_out_one_bad_run_in_hundreds_stays_visible(user, tmp_path, fault):
    for number in range(200):
        status = "failure" if fault == "failure" and number == 77 else "success"
        write_run(tmp_path / f"in/r{number}", calls(["start", f"tool{number}"]), {"outcome.status": status})
    bundle = seal(tmp_path / "bundle", tmp_path / "in")
    if fault == "tampering":
        with (run_folder(bundle, "r77") / "manifest.json").open("a") as manifest:
            manifest.write(" ")
    user.drop(bundle)
    user.press("F")
    assert user.canvas.camera.zoom < 0.1
    assert (QColor(user.state.theme.bad).rgb() in colours_on(user.canvas.viewport())) == (fault != "none")


def test_the_inspector_leaves_large_steps_and_artifacts_to_the_transcript(user, tmp_path):
    write_run(tmp_path / "a", [*call("cat", output="x" * 3_000_000), *call("get", output={"$artifact": "ab" * 32})])
    user.drop(tmp_path / "a")
    user.state.select_runs(user.state.runs, 2)
    user.settle()
    assert "kept in the artifact abababababab" in user.text(user.window.inspector)
    user.state.select_runs(user.state.runs, 1)
    user.settle()
    assert "3.0 MB, too much to show here." in user.text(user.window.inspector)
    user.push("Read it in the transcript", user.window.inspector)
    assert user.window.tabs.tab("Transcript").isVisible()
