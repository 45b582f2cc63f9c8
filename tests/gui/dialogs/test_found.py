from PySide6.QtCore import Qt

from tests.formats import logs
from tests.formats.test_installed import USUAL, move_home
from viewer.gui.dialogs.found import FoundDialog


def test_only_what_is_ticked_is_opened(user, tmp_path, monkeypatch):
    move_home(monkeypatch, tmp_path)
    logs.write(tmp_path / USUAL["Claude Code"], logs.claude_code())
    logs.write(tmp_path / USUAL["Codex"], logs.codex())
    user.command("open-found")
    dialog = user.dialog(FoundDialog)
    assert (dialog.list.topLevelItemCount(), dialog.confirm.isEnabled(), list(user.state.runs)) == (2, False, [])
    dialog.list.topLevelItem(1).setCheckState(0, Qt.CheckState.Checked)
    user.push("Open 1 log", dialog)
    assert [run.format for run in user.state.runs] == ["codex"]
