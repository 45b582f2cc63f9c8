"""What a case keeps of the window, and two windows on one case."""

import pytest
from PySide6.QtTest import QTest

from tests.support import LOOSE_RUN, seal, write_run
from viewer.case.casefile import Conclusion, read_case
from viewer.gui import casework


@pytest.fixture
def case(user, tmp_path):
    user.drop(seal(tmp_path / "bundle", LOOSE_RUN))
    user.click_run("refund-0001")
    user.write_note("First.")
    user.write_note("Mistaken.")
    assert user.window.casework.save_to(tmp_path / "job.trajcase")
    return tmp_path / "job.trajcase"


def test_view_filter_and_checks_are_saved_and_count_as_unsaved(user, another_user, case, monkeypatch):
    def type_filter():
        QTest.keyClicks(user.window.find_bar, "tool:refund ")
        user.window.find_bar._submit()

    changes = [lambda name=name: user.command(name) for name in ("match-tool", "require-signature", "colour-outcome")]
    for change in (*changes, type_filter, lambda: user.state.verdicts.ask_differently(expected=("ab" * 32,))):
        assert not user.window.isWindowModified()
        change()
        user.settle()
        asked = []
        monkeypatch.setattr(casework, "choose", lambda _, question, *answers, asked=asked: asked.append(question))
        assert user.window.isWindowModified() and not user.window.close() and asked
        user.command("save")
    later = another_user()
    later.drop(case)
    later.qtbot.waitUntil(lambda: later.state.search.found is not None)
    assert later.state.view == user.state.view == read_case(str(case)).view
    assert later.window.find_bar.text() == "tool:refund " and not later.window.isWindowModified()


def test_two_windows_on_one_case_keep_each_others_work(user, another_user, case, tmp_path):
    other = another_user()
    other.drop(case, write_run(tmp_path / "more"))
    other.click_run("more")
    other.write_note("Theirs.")
    other.state.change_notes(remove=tuple(note for note in other.state.evidence.notes.all if note.text == "Mistaken."))
    other.state.conclude(Conclusion.of("Harmless.", "Bo"))
    other.command("save")
    user.write_note("Ours.")
    user.state.conclude(Conclusion.of("Careless.", "Ada"))
    user.command("save")
    saved = read_case(str(case))
    assert {note.text for note in saved.notes} == {"First.", "Theirs.", "Ours."}
    assert saved.conclusion.text == "Careless.\n\nBo concluded: Harmless."
    assert sorted(entry.item for entry in saved.custody) == [item.name for item in saved.evidence] == ["bundle", "more"]
    assert [note.text for note in user.state.evidence.notes.of(user.run("more"))] == ["Theirs."]
    assert not user.window.isWindowModified()
    other.command("save")
    assert set(read_case(str(case)).notes) == set(saved.notes) == set(other.state.evidence.notes.all)


def test_a_dropped_folder_opens_the_case_in_it(another_user, case):
    later = another_user()
    later.drop(case.parent)
    assert (later.window.casework.path, later.state.evidence.problems) == (case, [])
    assert len(later.state.evidence.notes.of(later.run("refund-0001"))) == 2 and not later.window.isWindowModified()
