"""A reviewer, a researcher and an auditor each get a first true answer within two actions of the drop."""

import json

import pytest

from tests.cohort.cohorts import write_member
from tests.compare.agents import FIX, edit, patch, shell
from tests.gui.driver import CTRL
from tests.gui.painted import painted
from tests.gui.tables import cells, click_cell
from tests.support import ABSENT, LOOSE_RUN, call, seal, trajscope, write_run
from viewer.gui.dialogs.trust import TrustDialog


def in_sight(widget):
    return " ".join(" ".join(text.words for text in painted(widget)).replace("\u200b", "").split())


def offered(user):
    tabs = user.window.tabs
    return [tabs.tabText(at) for at in range(tabs.count()) if tabs.isTabVisible(at)]


def test_a_reviewer_sees_what_a_real_session_changed_and_what_failed(small, corpus):
    small.drop(corpus / "claude-code/v1.0.98-inline-subagents.jsonl")
    shown = in_sight(small.window)
    assert "This run made 167 calls, 156 of them in 5 sub-agents. 23 failed." in shown
    assert "was made another way at step 5.22." in shown
    small.push("Failed")
    assert len(cells(small.window.tabs.tab("Activity").grid)) == 23


def test_a_lone_run_shows_what_applies_and_an_empty_view_says_what_to_drop(small, tmp_path):
    small.drop(write_run(tmp_path / "a", [*call("Glob", {"pattern": "**/*.toml"}), *shell("rm old.py")]))
    assert offered(small) == ["Graph", "Activity", "Transcript", "Timeline"]
    shown = in_sight(small.window)
    assert "**/*.toml" in shown and "Match" not in shown and "PROBLEMS" not in shown
    small.command("tab-transcript")
    assert "2 delete old.py" in in_sight(small.window.tabs)
    for name, advice in (("compare", "drop another on the window"), ("cohort", "Drop another model's runs")):
        small.command(f"tab-{name}")
        assert advice in small.text(small.window.tabs)
    small.drop(write_run(tmp_path / "b"))
    assert {"Compare", "Runs", "Cohort"} <= set(offered(small))


def test_a_researcher_is_led_from_two_real_models_to_how_they_differ(small, shared):
    small.drop(shared / "pairs")
    small.push("How do they differ?")
    shown = in_sight(small.window.tabs)
    assert "On the 20 tasks that both ran, deepseek-chat takes more steps" in shown and "passes 17/20" in shown
    table = small.window.tabs.tab("Cohort").behaviour.view
    assert not table.verticalScrollBar().maximum() and not [text for text in painted(table) if "…" in text.words]


def test_runs_of_one_name_are_listed_by_model_and_an_ungraded_run_is_no_failure(user, tmp_path):
    for task in "tu":
        for model, succeeded in (("new", True), ("old", None)):
            log = [{"role": "user", "content": task}, {"role": "assistant", "content": model}]
            (tmp_path / model).mkdir(exist_ok=True)
            (tmp_path / model / f"task-{task}.json").write_text(json.dumps({"model": model, "messages": log}))
            write_member(tmp_path / "graded" / f"{model}-{task}", ["look", model], task, model, succeeded)
    user.drop(tmp_path / "new", tmp_path / "old")
    listed = [text.words for text in painted(user.window.evidence) if not text.is_bold and text.size == 13]
    assert sorted(name for name in listed if len(name) > 1) == ["new", "new", "old", "old"]
    user.state.remove_runs(user.state.runs)
    user.drop(tmp_path / "graded")
    assert "1 succeeded and 1 is ungraded." in user.text(user.window.tabs)
    user.push("How do they differ?")
    assert "new passes 2/2 here; old has no grades" in user.text(user.window.tabs)


def test_the_right_pane_leads_a_pair_as_the_compare_tab_does(user, tmp_path):
    user.drop(
        write_run(tmp_path / "a", [*shell("cat a.py"), *edit("x = 1", "x = 2"), *patch(FIX)]),
        write_run(tmp_path / "b", [*shell("sed -i 's/1/2/' a.py"), *patch(FIX)]),
    )
    user.click_run("a")
    user.click_run("b", CTRL)
    user.press("C")
    headline = user.window.tabs.tab("Compare").headline.plain
    assert "the same one-line change" in headline and headline in user.text(user.window.inspector)


def test_a_field_that_one_run_leaves_out_is_not_shown_as_drift(user, tmp_path):
    changes = {"models.main.parameters.temperature": 1.3, "environment.repository.commit": ABSENT}
    user.drop(write_run(tmp_path / "a"), write_run(tmp_path / "b", None, changes))
    user.state.select_runs(user.state.runs)
    pane = user.window.inspector
    assert "temperature" in user.text(pane) and "repository.commit" not in user.text(pane)
    user.push("1 field recorded by one run only", pane)
    shown = user.text(pane).splitlines()
    assert "environment.repository.commit" in shown and [line for line in shown if len(line) == 1] == ["P"]


@pytest.fixture
def signed(tmp_path):
    trajscope("keygen", tmp_path / "vendor")
    return seal(tmp_path / "intake.trajbundle", LOOSE_RUN, "--key", tmp_path / "vendor")


def test_an_auditor_learns_who_sealed_it_and_can_then_read_a_call(small, signed, tmp_path):
    small.drop(signed)
    pane = small.window.inspector
    assert "Verify to learn who sealed it" in in_sight(pane)
    small.push("Verify this run", pane)
    assert "Matches its seal, but no trusted key signed it" in in_sight(pane)
    small.push("Trust the signer's key", pane)
    small.dialog(TrustDialog).reject()
    small.drop(tmp_path / "vendor.pub")
    small.push("Trust this key", dialog := small.dialog(TrustDialog))
    dialog.reject()
    assert "Unchanged since it was sealed by vendor" in in_sight(pane)

    click_cell(small, small.window.tabs.tab("Activity").grid, 3, 0)
    shown = in_sight(pane)
    assert shown.index("sealed by vendor") < shown.index("STEP 4") and "Fingerprint" not in shown
    small.push("Signatures and findings", pane)
    assert small.state.runs[0].provenance.bundle_fingerprint in small.text(pane)


def test_verifying_everything_answers_with_nothing_selected(small):
    small.command("demo")
    small.press("Shift+V")
    shown = in_sight(small.window.inspector)
    assert shown.index("the seal is broken") < shown.index("the worst of") < shown.index("THE DEMO")


def test_c_compares_the_task_in_view_with_nothing_selected(small):
    small.command("demo")
    small.state.show_tree(small.state.tree_of(small.run("steady")))
    small.push("Compare  C")
    assert "the same one-line change" in small.window.tabs.tab("Compare").headline.plain


def test_a_large_selection_is_summed_up_in_the_background_and_follows_its_verdicts(user, tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.gui.panels.inspector.MOST_AT_ONCE", 1)
    user.drop(seal(tmp_path / "bundle", write_run(tmp_path / "a")), write_run(tmp_path / "b", call("x")))
    user.click_run("a")
    user.click_run("b", CTRL)
    assert "Not verified yet" in user.text(user.window.inspector)
    user.command("verify")
    assert "1 undetermined, 1 admissible. For b:" in user.text(user.window.inspector)
