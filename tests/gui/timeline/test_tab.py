import numpy as np
import pytest
from PySide6.QtTest import QTest

from tests.gui.driver import LEFT, NO_KEYS
from tests.present.test_waterfall import delegating
from tests.support import AWKWARD_RUN, call, calls, write_run
from viewer.present.times import seconds_of


def at(seconds):
    return f"2026-12-01T11:00:{seconds:02}+02:00"


def timed(folder, offset=0):
    cached = {"input_tokens": 5, "cache_read_tokens": 200, "cache_write_tokens": 50, "output_tokens": 20}
    counted_in = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}}
    events = [
        {"type": "model_call", "usage": counted_in},
        *call("find"),
        {"type": "model_call", "usage": cached},
        {"type": "action", "id": "d", "name": "delegate"},
        {"type": "model_call", "parent": "d", "usage": {"input_tokens": 9000, "output_tokens": 1}},
        {"type": "observation", "id": "d", "error": "no"},
        *call("finish"),
    ]
    times = (0, 1, 2, 5, 6, 7, 12, 13, 15)
    return write_run(folder, [event | {"time": at(time + offset)} for event, time in zip(events, times, strict=True)])


def show(user, *paths):
    user.drop(*paths)
    user.command("tab-timeline")
    return user.window.tabs.tab("Timeline")


def plotted(tab):
    chart = tab.chart
    return {one.title: chart.plots[one].listDataItems()[0].yData.tolist() for one in chart.shown_measures}


@pytest.mark.parametrize(
    "time", ["2026-12-01T11:00:00+02:00", "2026-12-01 09:00:00", 1796115600, 1796115600000, "1796115600000000000"]
)
def test_times_in_any_spelling(time):
    assert seconds_of(time) == 1796115600


def test_durations_tokens_and_context(user, tmp_path):
    tab = show(user, timed(tmp_path / "a"))
    tab.axis_box.setCurrentText("By step")
    assert tab.headline.plain == "This run took 3 steps, in 15 s."
    assert plotted(tab) == {"Duration": [2, 10, 3], "Tokens": [110, 9276], "Context size": [100, 255]}
    assert tab.chart.words_at(tab.chart.point_of(0, 2)).splitlines()[1:] == [
        "Step 2: delegate",
        "From 2026-12-01 09:00:02 UTC",
        "to 2026-12-01 09:00:12 UTC",
        "recorded as 2026-12-01T11:00:12+02:00",
        "Took 10 s",
        "Tokens: 9,255 in, 21 out, 255 in context",
        "Holds an error.",
    ]


def test_the_axes_and_the_link_to_the_selection(user, tmp_path):
    tab = show(user, timed(tmp_path / "a"), timed(tmp_path / "b", offset=30))
    chart = tab.chart
    for expected in (9, 1796115600 + 39, 2):
        b = [lane.run.id for lane in chart.lanes.lanes].index("b")
        user.state.select_runs([])
        QTest.mouseClick(chart.viewport(), LEFT, NO_KEYS, chart.point_of(b, 2), delay=1)
        assert (user.state.selection.run.id, user.state.selection.step) == ("b", 2)
        assert {cursor.value() for cursor in chart.cursors.values()} == {expected}
        user.command("axis")
    chart.setFocus()
    user.press("Right")
    assert user.state.selection.step == 3
    whole = np.ptp(chart.lane_plot.viewRange()[0])
    user.press("+")
    spans = {tuple(np.round(plot.viewRange()[0], 6)) for plot in chart.cursors}
    assert len(spans) == 1
    assert np.ptp(spans.pop()) < whole
    user.press("Return")
    assert user.window.tabs.tab("Transcript").view.marked_step == 3


def test_what_is_not_recorded_is_said_and_not_drawn_as_nought(user, tmp_path):
    tab = show(user, AWKWARD_RUN, write_run(tmp_path / "empty", []))
    assert tab.details.plain == "Not recorded: duration, tokens and context size."
    assert plotted(tab) == {}
    assert all(word in user.text(tab) for word in ("error", "entropy bypass", "mid-run change", "gap"))
    user.command("axis")
    assert not any(lane.is_placed for lane in tab.chart.lanes.lanes)
    tab.grab()


def test_many_lanes_scroll_to_the_selection_and_one_error_shows_among_thousands_of_steps(user, tmp_path):
    for number in range(40):
        write_run(tmp_path / f"r{number:02}", calls(["ls"]))
    long = calls(["ls"] * 3000)
    long[3001]["error"] = True
    write_run(tmp_path / "z", long)
    tab = show(user, tmp_path)
    user.state.select_runs([user.run("z")])
    user.settle()
    chart = tab.chart
    point = chart.point_of([lane.run.id for lane in chart.lanes.lanes].index("z"), 1501)
    assert chart.viewport().rect().contains(point)
    drawn = chart.viewport().grab().toImage()
    pixels = [drawn.pixelColor(point.x() + x, point.y() + y) for x in range(-6, 7) for y in range(-18, -4)]
    assert any(pixel.red() > pixel.green() + 60 for pixel in pixels)
    user.window.resize(user.window.width(), user.window.height() - 120)
    user.settle()
    assert chart.scroll_bar.value() + chart.scroll_bar.pageStep() == 41


def test_a_sub_agent_has_a_row_and_parallel_calls_lie_side_by_side(user, tmp_path):
    tab = show(user, delegating(tmp_path / "a"))
    chart = tab.chart
    assert [lane.title(user.state.activities.of(lane.run)) for lane in chart.lanes.lanes] == ["a", "1  Models"]
    assert tab.details.plain.startswith("Added up over 2 agents: model 11 s, tools 7 s and waiting 20 s.")
    assert chart.point_of(0, 1).y() - chart.point_of(0, 2).y() == 11
    QTest.mouseClick(chart.viewport(), LEFT, NO_KEYS, chart.point_of(0, 2), delay=1)
    assert user.state.selection.address == "2"
    assert chart.words_at(chart.point_of(1, "1.1")).splitlines()[::3] == ["Step 1.1: test pytest", "Took 4 s"]
    chart.setFocus()
    user.press("Down")
    assert user.state.selection.call == "1.1"
