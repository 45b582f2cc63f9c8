import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.compare.agents import FIX, patch, shell
from tests.gui.driver import LEFT
from tests.gui.tables import cells, click_cell, click_link
from tests.support import ABSENT, call, calls, write_run

FAILED = {"outcome": {"status": "failure"}}


@pytest.fixture
def compared(user, tmp_path):
    def open_pair(a, b, changes=None):
        user.drop(write_run(tmp_path / "a", a, FAILED), write_run(tmp_path / "b", b, changes))
        user.click_run("a")
        user.click_run("b", Qt.KeyboardModifier.ControlModifier)
        user.press("C")
        return user.window.tabs.tab("Compare")

    return open_pair


def notes(tab):
    return [row[2] for row in cells(tab.steps.view)]


def test_runs_are_aligned_folded_and_walked_by_key(user, compared):
    a = calls("abcdef") + call("pay", {"amount": 320}) + calls("g") + call("h", output="one") + calls("i")
    b = calls("abcdef") + call("pay", {"amount": 0}) + calls("rg") + call("h", output="two") + calls("i")
    tab = compared(a, b)
    assert tab.headline.plain == "These runs share the first 6 actions and part at step 7."
    assert "They rejoin at step 8 of A and step 9 of B" in tab.details.plain
    assert notes(tab) == [
        "▸ 5 equal steps",
        "=",
        "◇ fork",
        "+ only B",
        "= rejoin",
        "≈ other result",
        "=",
        "≈ other events",
    ]
    assert tab.steps.details.toPlainText().split()[-5:] == ["arguments.amount", "ignore", "this", "320", "0"]
    user.press("D")
    assert "Step 8 of B" in tab.steps.details.toPlainText()
    user.press("D")
    assert "result.output" in tab.steps.details.toPlainText()
    assert user.state.selection.step == 9
    user.press("D")
    assert "The outcome differs." in tab.steps.details.toPlainText()
    user.press("Shift+D")
    user.press("Shift+D")
    user.press("Shift+D")
    assert user.state.selection.step == 7
    click_cell(user, tab.steps.view, 0, 2)
    assert notes(tab)[:7] == ["="] * 6 + ["◇ fork"]


def test_a_difference_beside_the_steps_is_named_at_its_step(user, compared):
    def run(system):
        asked = {"type": "model_call", "model": "main", "input": [{"role": "system", "content": system}]}
        return [*call("x", {"key": "[redacted]"}), asked, *call("y")]

    tab = compared(run("Never refund over 50."), run("Refund anything."), FAILED)
    assert "the system prompt differs at step 2." in tab.headline.plain
    assert notes(tab) == ["? cannot tell", "≈ other events", ""]
    assert "In the arguments of x at step 1, arguments.key is redacted" in tab.steps.details.toPlainText()
    user.press("D")
    assert "Refund anything." in tab.steps.details.toPlainText()


def test_the_strip_and_the_selection_reach_into_a_fold(user, compared):
    tab = compared(calls("a" * 40 + "x"), calls("a" * 40 + "y"))
    QTest.mouseClick(tab.steps.strip, LEFT, pos=QPoint(3, 9))
    user.settle()
    assert user.state.selection.step == 1
    user.state.select_runs(user.state.selection.runs, 20)
    user.settle()
    assert cells(tab.steps.view)[tab.steps.view.currentIndex().row()][0] == "20"
    assert len(notes(tab)) < 20


def test_ignoring_a_difference_joins_the_runs_and_leaves_it_in_view(user, compared):
    tab = compared(call("x", {"id": "k1"}) + calls("y"), call("x", {"id": "k2"}) + calls("y"))
    click_link(user, tab.steps.details, "ignore this")
    assert str(user.state.matching) == "match: action · masks: argument id"
    assert tab.headline.plain == "These runs share all 2 actions and every result, but the outcome differs."
    assert user.state.tree.forks == []
    assert notes(tab)[0] == "= masked"
    assert tab.steps.details.toPlainText().split()[-3:] == ["masked", "k1", "k2"]


def test_one_selected_run_is_set_against_its_nearest_good_run_and_can_be_swapped(user, tmp_path):
    runs = {"bad": ("abx", FAILED), "far": ("z", {}), "near": ("aby", {})}
    user.drop(*(write_run(tmp_path / name, calls(steps), changes) for name, (steps, changes) in runs.items()))
    user.click_run("bad")
    user.command("tab-compare")
    tab = user.window.tabs.tab("Compare")
    assert [picker.currentText() for picker in tab.pickers] == ["✕ bad", "✓ near"]
    user.push("Swap")
    assert [run.id for run in user.state.selection.pair] == ["near", "bad"]
    QTest.keyClick(tab.pickers[1], Qt.Key.Key_Down)
    user.settle()
    assert (tab.comparison.a.id, tab.comparison.b.id) == ("near", "far")


def test_a_lone_run_asks_for_another(user, tmp_path):
    user.drop(write_run(tmp_path / "a"))
    user.command("next-difference")
    assert user.window.tabs.tab("Compare").headline.plain == "Select two runs to compare."


def test_the_pages_on_causes_and_checks(user, compared):
    tab = compared(call("x", output="sunny day") + calls("y"), call("x", output="rainy day") + calls("z"))
    user.push("Before the fork")
    assert "shown differently is the result of x, at step 1" in tab.causes.toPlainText()
    assert "rainy day" in tab.causes.toPlainText()
    user.push("Checks")
    for words in ("✕ fault", "not agent variance", "– not recorded", "B succeeded where A failed"):
        assert words in tab.checks.toPlainText()


def test_the_drift_table_for_two_runs_and_for_many(user, compared, tmp_path):
    moved = [{"type": "transition", "path": "environment.flags.fast", "before": False, "after": True}]
    changes = {"agent.tools.refund.amount": "string", "models.main.parameters.top_p": ABSENT}
    tab = compared(calls("xy"), calls("x") + moved + calls("y"), changes)
    assert tab.steps.model.index(tab.steps.model.row_of(1), 4).data(Qt.ItemDataRole.DecorationRole)
    user.push("Drift", tab)
    page = tab.drift
    assert [row.path for row in page.model.rows] == ["agent.tools.refund", "models.main.parameters.top_p"]
    assert cells(page.view)[1] == ["0.9", "(not recorded)"]
    assert "Environment drift within B, at step 2: environment.flags.fast" in page.details.toPlainText()
    click_cell(user, page.view, 0, 1)
    assert '"amount": "string"' in page.details.toPlainText()
    page.show_all.click()
    assert "agent.version" in [row.path for row in page.model.rows]
    page.show_all.click()
    user.drop(write_run(tmp_path / "c", calls("x")), write_run(tmp_path / "d", calls("x"), {"agent.version": None}))
    user.state.select_runs(user.state.runs)
    user.settle()
    assert page.model.titles == ["a and c", "b", "d"]
    assert ["2.1.0", "2.1.0", "null"] in cells(page.view)


def test_evidence_never_becomes_markup(user, compared):
    hostile = '<img src="x"><a href="#0">go</a>\u202e'
    tab = compared(call("x", {"<i>": hostile}), call("x", {"<i>": "plain words"}))
    shown = tab.steps.details.toPlainText()
    assert '<img src="x"><a href="#0">go</a>\\u202e' in shown
    assert "arguments.<i>" in shown


def test_nothing_is_compared_while_the_tab_is_hidden(user, compared):
    tab = compared(calls("xy"), calls("xz"))
    user.command("tab-graph")
    user.command("match-tool")
    assert tab.comparison.matching.rule == "action"
    user.command("tab-compare")
    assert tab.comparison.matching.rule == "tool"


def test_evidence_changed_on_disk_is_reported_in_the_tab(user, compared, tmp_path):
    tab = compared(calls("xy"), calls("xz"))
    events = tmp_path / "b" / "events.jsonl"
    events.write_bytes(events.read_bytes().replace(b'"z"', b'"q"'))
    user.push("Swap")
    assert "changed on disk" in tab.details.plain


def test_the_theme_recolours_what_is_shown(user, compared):
    tab = compared(call("x", {"n": 1}), call("x", {"n": 2}))
    user.command("theme-dark")
    assert user.state.theme.b in tab.steps.details.toHtml()
    user.command("theme-light")
    assert user.state.theme.b in tab.steps.details.toHtml()


def test_two_agents_are_matched_by_effect_and_led_by_what_they_left_changed(user, compared):
    a = shell("ls", "cat a.py", "sed -i s/1/2/ a.py") + patch(FIX)
    b = shell("grep -n x a.py", "head -9 a.py", "pytest", "cat > a.py <<EOF\nx = 2\nEOF") + patch(FIX)
    tab = compared(a, b, FAILED)
    assert user.window.menus.match_button.text().startswith("Match: effect")
    assert tab.headline.plain == "Both runs make the same one-line change to a.py, at steps 3 and 4."
    assert tab.changes.isVisible()
    assert "same lines" in tab.changes.toPlainText()
    assert tab.changes.toPlainText().count("+ x = 2") == 2
    click_link(user, tab.changes, "step 4")
    shown = cells(tab.steps.view)[tab.steps.view.currentIndex().row()]
    assert shown == ["3", "edit a.py  ·  sed -i s/1/2/ a.py", "= same change", "4", "edit a.py  ·  cat > a.py <<EOF …"]
    assert "cat > a.py <<EOF\nx = 2" in tab.steps.details.toPlainText()
    user.push("change")
    assert (user.state.matching.rule, user.state.tree.forks, tab.comparison.fork) == ("change", [], None)


def test_a_rule_that_the_user_chose_outlasts_new_runs(user, compared, tmp_path):
    compared(shell("ls", "cat a.py"), shell("cat a.py"))
    user.push("action")
    user.drop(write_run(tmp_path / "c", shell("pwd", "cat a.py")))
    assert user.state.matching.rule == user.state.tree.rule == "action"


def test_the_panes_cannot_be_dragged_shut(user, compared):
    tab = compared(calls("xy"), calls("xz"))
    for sizes in ([0, 1000], [1000, 0]):
        tab.steps.view.parent().setSizes(sizes)
        assert min(tab.steps.view.height(), tab.steps.details.height()) > 50
