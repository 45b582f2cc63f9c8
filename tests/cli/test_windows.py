"""What Windows does differently, imitated here: its shells, its paths, and its refusal to replace an open file."""

import json
import ntpath
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support import LOOSE_RUN, calls, seal, trajscope, write_run
from viewer.case.casefile import Case, write_case
from viewer.case.evidence import Evidence
from viewer.files.location import Location


@pytest.fixture
def here(tmp_path, monkeypatch):
    for name in ("run1", "run2", "run[1]", "-run"):
        write_run(tmp_path / name, calls(["look", name]), run_id=name)
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    return tmp_path


def ids(*arguments):
    return sorted(run["id"] for run in trajscope("runs", "--json", *arguments).json["runs"])


@pytest.mark.parametrize(
    ("word", "found"),
    [
        ("run?", ["run1", "run2"]),
        ("run[1]*", ["run[1]"]),
        ("*run", ["-run"]),
        ("~/run2", ["run2"]),
        ("~/run?", ["run1", "run2"]),
        ("~/run2#run2", ["run2"]),
    ],
)
def test_what_the_shell_left_is_expanded(here, word, found):
    assert ids(word) == ids("--", word) == found


def test_a_pattern_fills_several_arguments_and_no_option(here):
    answer = trajscope("diff", "--mask", "run?", "run?", "--json").json
    assert (answer["a"], answer["b"], answer["masks"][0]["text"]) == ("run1", "run2", "run?")


def test_a_pattern_that_matches_nothing_is_reported(here):
    outcome = trajscope("verify", "run1", "*.jsn")
    assert outcome.code != 0 and "*.jsn" in outcome.err


@pytest.mark.skipif(os.name == "nt", reason="there the path would be a real one")
def test_a_drive_letter_and_backslashes_are_part_of_the_path(here):
    path = r"C:\my runs\#1\a"
    os.rename("run1", path)
    assert ids(path) == ids(f"{path}#run1") == ids(f"{path}#run1#step=2") == ["run1"]


@pytest.mark.parametrize("name", ["D:other", r"\other", r"\\host\share\other", "a/D:/other"])
def test_a_name_in_the_evidence_cannot_choose_the_drive(monkeypatch, name):
    monkeypatch.setattr("viewer.files.location.os", SimpleNamespace(sep="\\", path=ntpath))
    assert (Location(r"C:\logs") / "a/b").path == r"C:\logs\a\b"
    assert (Location("C:\\") / "a").path == r"C:\a"
    assert (Location(r"C:\logs") / name).path.startswith("C:\\logs\\")


def save_case(path, evidence_path):
    with Evidence() as evidence:
        evidence.open([str(evidence_path)])
        write_case(path, Case(evidence=evidence.described()))
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("relative", [r"..\run1", "../run1", None], ids=["backslashes", "slashes", "other drive"])
def test_a_case_from_windows_finds_its_evidence(here, relative):
    case = here / ("cases/a.trajcase" if relative else "a.trajcase")
    saved = save_case(case, here / "run1")
    saved["evidence"][0] |= {"path": r"D:\evidence\run1", "relative_path": relative}
    case.write_text(json.dumps(saved))
    answer = trajscope("runs", case, "--json").json
    assert ([run["id"] for run in answer["runs"]], answer["problems"]) == (["run1"], [])


def test_a_case_is_saved_on_another_drive_than_its_evidence(here, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_, relpath=ntpath.relpath: relpath(r"D:\evidence", r"C:\cases"))
        assert save_case(here / "cases/a.trajcase", here / "run1")["evidence"][0]["relative_path"] is None
    assert ids("cases/a.trajcase") == ["run1"]


def test_nothing_is_moved_replaced_or_removed_while_we_hold_it_open(tmp_path, monkeypatch):
    refused = []

    def like_windows(act):
        def acting(*paths, **options):
            held = [Path(file.path) for file in psutil.Process().open_files()]
            if any(file.is_relative_to(os.path.realpath(path)) for file in held for path in paths):
                refused.append(paths)
            return act(*paths, **options)

        return acting

    for module, name in ((os, "replace"), (os, "rename"), (shutil, "rmtree")):
        monkeypatch.setattr(module, name, like_windows(getattr(module, name)))
    monkeypatch.chdir(tmp_path)
    assert trajscope("keygen", "key").code == trajscope("trust", "add", "key.pub", "--name", "me").code == 0
    for bundle in ("a.trajbundle", "folder"):
        seal(tmp_path / bundle, LOOSE_RUN)
        # As in the window, the bundle is open while it is signed.
        with Evidence() as evidence:
            evidence.open_one(bundle).raw_manifest()
            assert trajscope("sign", bundle, "--key", "key").code == 0
    for _ in range(2):
        save_case(tmp_path / "a.trajcase", "a.trajbundle")
        assert trajscope("report", "a.trajcase", "-o", "report.md").code == 0
    assert not refused
    with open("report.md", "rb"):
        trajscope("report", "a.trajcase", "-o", "report.md")
    assert refused
