"""Drop, see the fork and the drift, verify, export."""

import shutil

from pypdf import PdfReader
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from tests.gui.driver import CTRL
from tests.support import calls, reference_events, run_folder, seal, write_run

BYPASS = {"type": "entropy_bypass", "source": "os.urandom", "site": "agent.py:9", "critical": True}


def forked_bundle(folder, name="incident"):
    """Two sealed runs that part after step 2, one of them hotter and with a bypass at step 4."""
    write_run(folder / "in/steady", calls(["look", "read", "pay", "close"]))
    write_run(
        folder / "in/hot",
        [*calls(["look", "read", "guess"]), BYPASS, *calls(["close"])],
        {"models.main.parameters.temperature": 1.3, "outcome.status": "failure"},
    )
    return seal(folder / name, folder / "in")


def test_the_empty_window_says_what_to_drop_and_offers_the_demo(user):
    assert "Drop agent runs here" in user.text()
    user.push("Open the demo")
    assert sorted(len(tree.runs) for tree in user.state.trees) == [1, 2, 7]
    assert "All of this is made up." in user.text()


def test_drop_a_bundle_select_the_fork_verify_it_and_export(user, tmp_path):
    drop = user.drop(forked_bundle(tmp_path, "incident.trajbundle"))
    assert drop.dropAction() == Qt.DropAction.CopyAction
    assert "These 2 runs share the first 2 actions and part at step 3." in user.text(user.window.graph())
    [fork] = user.marks("fork")
    assert fork.badges == ("parameter",)

    user.click_mark(fork)
    shown = user.text(user.window.inspector)
    assert "Fork after step 2" in shown
    assert "models.main.parameters.temperature" in shown
    assert "Not verified" in shown

    user.press("V")
    assert "Admissible · unsigned, self-consistent only" in user.text(user.window.inspector)
    assert user.canvas.item.look.verdict_at(fork.node) == "admissible"

    pdf = user.export_pdf(tmp_path / "report.pdf")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(pdf).pages).split())
    assert "share the first 2 actions" in text
    assert "temperature" in text
    assert user.run("hot").provenance.fingerprint in text.replace(" ", "")


def test_a_run_is_admissible_before_its_bypass_and_rejected_from_it(user, tmp_path):
    user.drop(forked_bundle(tmp_path))
    before, at = (mark for mark in user.marks("step") if mark.node.runs == (user.run("hot"),))
    user.click_mark(before)
    user.click_mark(at, CTRL)
    user.press("V")
    look = user.canvas.item.look
    assert [look.verdict_at(mark.node) for mark in (before, at)] == ["admissible", "rejected"]
    assert [look.standings(mark.node) for mark in (before, at)] == [["admissible"], ["rejected"]]
    shown = user.text(user.window.inspector)
    assert "admissible through step 3" in shown
    assert "agent.py:9" in shown


def test_the_context_menu_verifies_the_node_under_the_pointer(user, tmp_path):
    user.drop(forked_bundle(tmp_path))
    point = user.canvas.screen_point(user.marks("fork")[0])
    viewport = user.canvas.viewport()
    QApplication.sendEvent(
        viewport, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, viewport.mapToGlobal(point))
    )
    menu = user.window.menus.context_menu
    assert menu.isVisible()
    user.qtbot.mouseClick(
        menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(user.window.commands["verify"]).center()
    )
    user.settle()
    assert user.state.verdicts.at(user.run("steady"), 2).verdict == "admissible"


def test_verifying_reads_the_disk_again(user, tmp_path):
    bundle = forked_bundle(tmp_path)
    user.drop(bundle)
    user.click_run("steady")
    user.press("V")
    assert "Admissible" in user.text(user.window.inspector)
    events = run_folder(bundle, "steady") / "events.jsonl"
    events.write_bytes(events.read_bytes().replace(b'"pay"', b'"rob"'))
    user.press("V")
    shown = user.text(user.window.inspector)
    assert "Rejected" in shown
    assert "seq 4" in shown


def test_changing_the_target_verifies_the_same_node_against_it(user, tmp_path):
    user.drop(forked_bundle(tmp_path))
    user.click_run("hot")
    user.command("target-run")
    assert "Target: run hot" in user.window.menus.target_button.text()
    user.click_run("steady")
    user.press("V")
    assert "The target differs in models.main.parameters.temperature" in user.text(user.window.inspector)
    user.command("target-recorded")
    assert "Admissible" in user.text(user.window.inspector)


def test_two_selected_runs_show_all_three_kinds_of_drift(user, tmp_path):
    changes = {"environment.flags.partial_refunds": True, "agent.version": "3", "generators.routing.seed": "43"}
    user.drop(write_run(tmp_path / "a"), write_run(tmp_path / "b", changes=changes))
    user.click_run("a")
    user.click_run("b", CTRL)
    lines = user.text(user.window.inspector).splitlines()
    assert [lines[lines.index(path) - 1] for path in changes] == ["E", "A", "P"]
    assert "These runs share all 4 actions and every result." in lines


def test_further_drops_add_and_the_same_evidence_is_one_run(user, tmp_path):
    first = write_run(tmp_path / "first")
    user.drop(first)
    user.drop(write_run(tmp_path / "second"), at=QPoint(60, 200))
    user.drop(shutil.copytree(first, tmp_path / "copy"), seal(tmp_path / "sealed.zip", first), at=QPoint(1500, 300))
    assert [(run.id, run.integrity) for run in user.state.runs] == [("first", "intact"), ("second", "unsealed")]


def test_bad_files_are_named_and_the_rest_still_open(user, tmp_path):
    (tmp_path / "empty.json").touch()
    (tmp_path / "prose.json").write_text("<b>not json</b>")
    user.drop(tmp_path / "empty.json", tmp_path / "prose.json", tmp_path / "gone.json", write_run(tmp_path / "good"))
    assert [run.id for run in user.state.runs] == ["good"]
    listed = user.window.problems.list
    rows = [listed.item(at).text() for at in range(listed.count())]
    assert len(rows) == 3
    for name, cause in (("empty.json", "empty"), ("prose.json", "JSON"), ("gone.json", "no such file")):
        assert any(name in row and cause in row.partition(name)[2] for row in rows)


def test_opening_a_mended_file_clears_its_problem(user, tmp_path):
    run = write_run(tmp_path / "run")
    sound = (run / "events.jsonl").read_bytes()
    (run / "events.jsonl").write_bytes(sound[:-9])
    user.drop(run)
    assert user.window.problems.list.count() == 1
    user.click_run("run")
    user.command("remove")
    (run / "events.jsonl").write_bytes(sound)
    user.drop(run)
    assert "every file was read in full" in user.text() and not user.window.problems.isVisible()


def test_loading_can_be_cancelled_and_started_again(user, tmp_path):
    run = write_run(tmp_path / "run")
    user.drop(run, settle=False)
    assert user.window.status.progress.isVisibleTo(user.window.status.progress.parentWidget())
    user.window.status.cancel.click()
    user.settle()
    assert user.state.runs == []
    assert "Cancelled" in user.text(user.window.status)
    user.drop(run)
    assert len(user.state.runs) == 1


def test_each_match_rule_moves_the_fork(user, tmp_path):
    def events(order, result, words):
        made = reference_events()
        made[12]["arguments"]["order"], made[10]["output"], made[0]["text"] = order, result, words
        return made

    user.drop(write_run(tmp_path / "a", events("1", "x", "hi")), write_run(tmp_path / "b", events("2", "y", "hello")))
    forks = {}
    for rule in ("tool", "action", "result", "messages"):
        user.command(f"match-{rule}")
        forks[rule] = [mark.node.last for mark in user.marks("fork")]
        assert f"match: {rule}" in user.text(user.window.status)
    assert forks == {"tool": [], "action": [3], "result": [2], "messages": [0]}


def test_evidence_text_is_never_markup(user, tmp_path):
    name = "<img src=x>\x1b[31m\u202e&amp;"
    user.drop(write_run(tmp_path / "run", calls([name]), run_id="<b>id</b>"))
    user.click_mark(user.marks("step")[0])
    assert "<img src=x>\\x1b[31m\\u202e&amp;" in user.text(user.window.inspector)
    model = user.window.evidence.model
    assert "&lt;b&gt;id" in model.index_of(user.state.tree, 0).data(Qt.ItemDataRole.ToolTipRole)


def test_evidence_that_vanishes_is_said_not_thrown(user, tmp_path):
    run = write_run(tmp_path / "run")
    user.drop(run)
    shutil.rmtree(run)
    user.click_mark(user.marks("step")[0])
    assert "can no longer be read" in user.text(user.window.inspector)
    user.press("V")
    assert user.state.verdicts.furthest(user.run("run")).verdict != "admissible"


def test_an_unexpected_error_shows_its_details_and_loses_nothing(user, tmp_path):
    user.drop(write_run(tmp_path / "run"))
    user.state.jobs.start("Dividing", lambda job: 1 / 0)
    user.settle()
    assert user.failures.pop()[0] == "Dividing"
    assert "ZeroDivisionError" in user.dialog(QMessageBox).detailedText()
    assert len(user.state.runs) == 1


def test_four_real_tau2_runs(user, corpus):
    user.drop(*sorted(corpus.glob("tau2/airline-task8-*.json")))
    assert [mark.text for mark in user.marks("environment")] == ["30f3987", "91b5d60", "67e13f4", "3459c91"]
    [fork] = user.marks("fork")
    assert (fork.node.last, fork.badges, len(user.marks("outcome"))) == (6, ("environment",), 4)
    user.click_mark(fork)
    user.press("V")
    shown = user.text(user.window.inspector)
    for expected in ("Undetermined", "environment.repository.commit", "arguments.payment_methods[0].amount"):
        assert expected in shown
