"""No pane is ever lost, and the empty window says what it is doing."""

import threading

import pytest
from PySide6.QtWidgets import QSplitter

from tests.support import write_run
from viewer.load.loaded import Loaded
from viewer.load.loading import load

PANES = {"show-evidence": "evidence", "show-inspector": "inspector", "show-hits": "hits", "show-problems": "problems"}


@pytest.fixture
def window(user, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    user.drop(write_run(tmp_path / "run"), tmp_path / "broken.json")
    user.state.search.start("refund")
    user.settle()
    return user.window


def in_sight(window):
    panes = {name: getattr(window, name) for name in PANES.values()}
    on_top = {name: window.childAt(pane.mapTo(window, pane.rect().center())) for name, pane in panes.items()}
    return {name for name, pane in panes.items() if on_top[name] is pane or pane.isAncestorOf(on_top[name])}


def drag_all_shut(user):
    for splitter in user.window.findChildren(QSplitter):
        if splitter.isAncestorOf(user.window.tabs):
            splitter.setSizes([2000 * splitter.widget(at).isAncestorOf(user.window.tabs) for at in range(3)])
    user.settle()
    assert in_sight(user.window) == set()


def test_each_pane_has_a_command_that_brings_it_back(user, window):
    for command, name in PANES.items():
        drag_all_shut(user)
        user.command(command)
        assert in_sight(window) == {name}
        assert getattr(window, name).isAncestorOf(window.focusWidget())


def test_reset_layout_brings_back_every_pane(user, window):
    usual = window.tabs.width(), window.problems.height()
    drag_all_shut(user)
    user.command("wide")
    user.command("reset-layout")
    assert in_sight(window) == set(PANES.values())
    assert (window.tabs.width(), window.problems.height()) == usual


@pytest.fixture
def slow_load(user, tmp_path, monkeypatch):
    """Reports a quarter done, gives one run when let, and never ends."""
    let = threading.Event()

    def batches(job, paths):
        while not let.wait(0.01):
            yield Loaded(), 0.25
        yield from load(paths, user.state.evidence.spool_folder)
        while let.wait():
            yield Loaded(), 0.5

    monkeypatch.setattr(user.state.opening, "_batches", batches)
    user.drop(write_run(tmp_path / "run"), settle=False)
    user.qtbot.waitUntil(lambda: user.window.welcome.progress.value() == 250, timeout=60_000)
    return let


def test_a_long_load_shows_progress_and_then_its_first_runs(user, slow_load):
    shown = user.text(user.window.welcome)
    assert "Opening…" in shown and "Drop agent runs here" not in shown
    slow_load.set()
    user.qtbot.waitUntil(user.window.tabs.isVisible, timeout=60_000)
    assert user.state.is_loading and len(user.state.runs) == 1


def test_after_a_cancelled_load_the_window_asks_for_a_drop_again(user, slow_load):
    user.push("Cancel", user.window.welcome)
    assert "Drop agent runs here" in user.text(user.window.welcome)
