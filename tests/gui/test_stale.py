"""A verdict says when it was given, and does not outlast a change to its files."""

import os
import re
import shutil

import pytest

from tests.support import SAMPLES, run_folder, seal, write_run


def edit_an_event(bundle):
    """Keeping its size and its modification time."""
    events = run_folder(bundle, "a") / "events.jsonl"
    before = events.stat()
    events.write_bytes(events.read_bytes().replace(b"940", b"941"))
    os.utime(events, ns=(before.st_atime_ns, before.st_mtime_ns))


def add_a_file(bundle):
    (bundle / "data" / "extra.txt").write_text("planted")


def cut_the_zip(bundle):
    bundle.write_bytes(bundle.read_bytes()[: bundle.stat().st_size // 2])


@pytest.mark.parametrize(
    ("name", "change"), [("folder", edit_an_event), ("folder", add_a_file), ("one.trajbundle", cut_the_zip)]
)
def test_a_verdict_goes_stale_when_its_files_change(user, qtbot, tmp_path, name, change):
    bundle = seal(tmp_path / name, write_run(tmp_path / "a"))
    user.drop(bundle, seal(tmp_path / "untouched", write_run(tmp_path / "b")))
    user.press("Shift+V")
    user.click_run("a")
    assert re.search(r"Admissible.*Checked\s+20\d\d-\d\d-\d\d \d\d:\d\d:\d\d UTC", user.text(), re.DOTALL)
    change(bundle)
    qtbot.waitUntil(lambda: "Stale" in user.text())
    verdicts = user.state.verdicts
    assert "Admissible" not in user.text()
    assert (verdicts.whole(user.run("a")), verdicts.whole(user.run("b")).verdict) == (None, "admissible")
    user.press("V")
    assert "Rejected" in user.text()
    assert "Stale" not in user.text()


def test_a_handover_is_checked_again_when_its_files_change(user, qtbot, tmp_path):
    shutil.unpack_archive(SAMPLES / "handover-v1.zip", tmp_path / "handed")
    [mark] = (path for path in (tmp_path / "handed").rglob("bagit.txt") if "data" not in path.parts)
    user.drop(mark.parent)
    assert re.search(r"Matches its seal.*checked at 20\d\d", user.text(user.window.handover), re.DOTALL)
    add_a_file(mark.parent)
    qtbot.waitUntil(lambda: "may not be the examiner's words" in user.text(user.window.handover))
