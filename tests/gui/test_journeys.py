"""The manual's three walkthroughs through the real window, on the demo and on real logs."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from tests.gui.driver import LEFT
from tests.gui.tables import click_cell
from tests.report.papers import Paper
from tests.support import trajscope


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("demo") / "incident.trajbundle"
    assert trajscope("demo", "-o", bundle).code == 0
    return bundle


@pytest.fixture
def evidence(request):
    name = request.param
    return request.getfixturevalue("demo") if name == "demo" else request.getfixturevalue("corpus") / name


def find(user, text):
    QTest.mouseClick(user.window.find_bar, LEFT)
    QTest.keyClicks(user.window.find_bar, text)
    QTest.keyClick(user.window.find_bar, Qt.Key.Key_Return)
    user.settle()


@pytest.mark.parametrize(
    ("evidence", "query", "damage", "prefix"),
    [
        ("demo", "tool:delete_orders", "delete_orders", "These runs share the first 7 actions"),
        (
            "tau-bench/gpt-4o-airline.json",
            'task:"task 31" outcome:failure tool:cancel_reservation',
            "cancel_reservation",
            "The first unexpected change in trial 1 is cancel_reservation D1EW9B",
        ),
    ],
    indirect=["evidence"],
)
def test_a_reviewer_finds_the_damage_and_hands_over_the_case(
    user, another_user, monkeypatch, tmp_path, evidence, query, damage, prefix
):
    (tmp_path / "desk").mkdir()
    user.drop(shutil.copy(evidence, tmp_path / "desk"))
    find(user, query)
    click_cell(user, user.window.hits.list, 0, 0)
    bad, step = user.state.selection.run, user.state.selection.step
    assert bad.tools[step - 1] == damage

    user.press("G")
    assert [run.summary.succeeded for run in user.state.selection.pair] == [False, True]
    assert user.window.tabs.tabText(user.window.tabs.currentIndex()) == "Compare"
    assert prefix in user.text(user.window.tabs)

    user.press("Alt+Left")
    user.write_note("This call did the damage.")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "desk/case"), ""))
    user.press("Ctrl+S")
    colleague = another_user()
    colleague.drop(shutil.move(tmp_path / "desk", tmp_path / "archive") / "case.trajcase")
    colleague.command("notes")
    colleague.push("Go there")
    assert (colleague.state.selection.run.id, colleague.state.selection.step) == (bad.id, step)
    assert "This call did the damage." in colleague.text(colleague.window.inspector)


@pytest.mark.parametrize(
    ("evidence", "target", "verdicts"),
    [
        ("demo", "original", {"replay": "admissible", "hotter-model": "rejected", "other-generator": "rejected"}),
        ("tau2/telecom-4trials-5tasks.json", None, {}),
    ],
    indirect=["evidence"],
)
def test_an_auditor_verifies_everything_against_a_target_and_exports(user, tmp_path, evidence, target, verdicts):
    user.drop(evidence)
    chosen = user.run(target) if target else user.state.runs[0]
    user.click_run(chosen.id)
    user.command("target-run")
    user.press("Shift+V")
    found = {run.id: user.state.verdicts.whole(run).verdict for run in user.state.runs}
    stated = trajscope("verify", evidence, "--against", f"{evidence}#{chosen.id}", "--json").json["runs"]
    assert found == {run["id"]: run["verdict"] for run in stated}
    assert verdicts.items() <= found.items()
    assert len(set(found.values())) > 1

    pdf = user.export_pdf(tmp_path / "audit.pdf")
    text = " ".join(Paper(pdf).pages)
    assert all(run.content_sha256 in text for run in user.state.runs)
    assert f"run {chosen.id}" in " ".join(text.split())
    assert trajscope("recheck", pdf, evidence).code == 0


@pytest.mark.parametrize(
    ("evidence", "agents", "drift"),
    [
        ("demo", ("hotter-model", "original"), "models.main.parameters.temperature"),
        ("mini-swe-agent", ("astropy-12907-v2.2.7", "astropy-12907-v2.3.0"), "models.main.served"),
    ],
    indirect=["evidence"],
)
def test_a_researcher_compares_two_agents(user, evidence, agents, drift):
    user.drop(evidence)
    first, second = (next(run for run in user.state.runs if name in run.label) for name in agents)
    user.click_run(first.id)
    user.click_run(second.id, Qt.KeyboardModifier.ControlModifier)
    user.press("C")
    assert any(words in user.text(user.window.tabs) for words in ("part at step", "the same one-line change"))
    assert user.canvas.item.look.lit == {first, second}
    tab = user.window.tabs.tab("Compare")
    user.push("Drift", tab)
    assert drift in [row.path for row in tab.drift.model.rows]
    user.command("tab-cohort")
    assert user.window.tabs.tab("Cohort").cohort.runs
