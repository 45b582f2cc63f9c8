"""From a step in the window, through a real shell, and back."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtGui import QGuiApplication

from tests.record import raw_agent
from tests.record.server import Server
from tests.record.support import make_repository
from tests.support import LOOSE_RUN, trajscope
from viewer.case.evidence import Evidence
from viewer.errors import TrajscopeError
from viewer.gui.dialogs.replay import ReplayDialog
from viewer.load.reference import Reference
from viewer.present.replaying import replay_line
from viewer.present.selection import Selection

AWKWARD = "it's $(touch hit) `touch hit` \\';touch hit;#"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The agent's repository, and a bundle whose file name and run id a shell would act on."""
    agent = make_repository(tmp_path_factory.mktemp("agent"), **{"agent.py": Path(raw_agent.__file__).read_text()})
    bundle = tmp_path_factory.mktemp("recorded") / AWKWARD
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(agent)
        for name, value in {"SERVER": server.url, "no_proxy": "*"}.items():
            patch.setenv(name, value)
        assert trajscope("record", "-o", bundle, "--run-id", AWKWARD, "--", sys.executable, "agent.py").code == 0
        yield agent, bundle
        server.shutdown()


def test_the_copied_line_runs_and_its_repeats_show_as_rates(user, recorded, tmp_path):
    agent, bundle = recorded
    user.drop(bundle)
    user.click_mark(user.marks("step")[-1])
    user.push("Replay from here")
    dialog = user.dialog(ReplayDialog)
    assert (dialog.command.text(), dialog.confirm.isEnabled()) == ("", False)
    dialog.command.setText(f"{shlex.quote(sys.executable)} agent.py")
    dialog.repeats.setValue(2)
    assert "so they need one" in user.text(dialog) and not dialog.confirm.isEnabled()
    dialog.changes.setPlainText("temperature=1.5\n")
    dialog.output.setText(str(results := tmp_path / "what if"))
    user.push("Copy the line", dialog)
    line = QGuiApplication.clipboard().text()
    assert "--run-tools --from-step 3 --set temperature=1.5 --repeats 2 -- " in line
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    ran = subprocess.run(line, shell=True, cwd=agent, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert (ran.returncode, (agent / "hit").exists()) == (0, False), ran.stderr

    user.drop(results)
    assert [len(tree.runs) for tree in user.state.trees] == [5]
    user.click_run(AWKWARD)
    shown = user.text(user.window.inspector)
    assert "changed\n0/2 = 0% (0% to 66%)\nunchanged\n2/2 = 100% (34% to 100%)" in shown
    assert ran.stdout.splitlines()[-1] in shown
    user.click_mark(user.marks("step")[0])
    user.command("replay")
    assert str(bundle.parent) in user.dialog(ReplayDialog).line.plain
    user.dialog(ReplayDialog).reject()

    altered = shutil.copytree(results, tmp_path / "altered")
    manifest = next(file for file in altered.rglob("manifest.json") if '"same_actions": false' in file.read_text())
    manifest.write_text(manifest.read_text().replace('"same_actions": false', '"same_actions": true'))
    user.state.remove_runs(user.state.runs)
    user.drop(altered)
    user.state.select(Selection())
    assert "Only 3 of its 4 runs are here, so nothing is concluded" in user.text(user.window.inspector)


def test_only_a_step_of_a_recorded_command_is_offered(user, recorded):
    user.drop(LOOSE_RUN, recorded[1])
    for run in user.state.runs:
        for step in (None, 1):
            user.state.select(Selection.of_runs([run], step))
            user.window.menus.refresh()
            assert user.window.commands["replay"].isEnabled() == (run.id == AWKWARD and step == 1)


def test_evidence_cannot_leave_its_quotes(recorded, monkeypatch):
    with Evidence() as evidence:
        run = evidence.open_one(str(recorded[1]))
    origin = shlex.split(replay_line(run, 1, "out", [], 0, "agent"))[2]
    assert Reference.parse(origin).pick([run]) == [run] and origin.count("touch") == AWKWARD.count("touch")

    def line_for(path):
        moved = replace(run, provenance=replace(run.provenance, bundle=type(run.provenance.bundle)(path)))
        return replay_line(moved, 1, "out", [], 0, "agent")

    assert "/a\\\\''\"'\"'b#@" in line_for("/a\\'b")
    with pytest.raises(TrajscopeError, match="cannot be quoted"):
        line_for("/a\x1b[201~\nb")
    monkeypatch.setattr("sys.platform", "win32")
    assert ' "C:\\my runs\\a&b#@' in line_for("C:\\my runs\\a&b")
    for path in ("C:\\%PATH%", "C:\\$(calc)", "C:\\a”b"):
        with pytest.raises(TrajscopeError, match="cannot be quoted"):
            line_for(path)
