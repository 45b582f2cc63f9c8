"""A verdict says when it was given, and does not outlast a change to its files."""

import os
import re

import pytest

from tests.support import run_folder, seal, write_run


def edit_an_event(bundle):
    """Keeping its size and its modification time."""
    events = run_folder(bundle, "a") / "events.jsonl"
    before = events.stat()
    events.write_bytes(events.read_bytes().replace(b"940", b"941"))
    os.utime(events, ns=(before.st_atime_ns, before.st_mtime_ns))


def add_a_file(bundle):
    (bundle / "data" / "extra.txt").write_text("planted")


def replace_the_zip(bundle):
    bundle.write_bytes(bundle.read_bytes()[:-30])


@pytest.mark.parametrize(
    ("name", "change"), [("folder", edit_an_event), ("folder", add_a_file), ("one.trajbundle", replace_the_zip)]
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
