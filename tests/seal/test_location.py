"""Whatever was changed is named exactly, in folders and zips, with or without regenerated BagIt manifests."""

import json
import shutil
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.seal import tampering as t
from tests.support import run_folder, seal, trajscope, write_run
from viewer.seal.locate import locate_changes
from viewer.seal.merkle import leaf_hash

PLANTED = b'{"seq": 7, "type": "message", "role": "user", "text": "I approve."}\n'
ARTIFACT = f"artifacts/{t.POLICY_SHA256}"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return t.two_runs(tmp_path_factory.mktemp("original"))


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bundle")


@pytest.fixture(params=["folder", "rebagged zip"])
def check(request):
    def verify(bundle):
        if request.param == "folder":
            return t.verified(bundle)
        t.rebag(bundle)
        return t.verified(t.zipped(bundle))

    return verify


def only_a_is_broken(runs):
    assert {name: (run["integrity"], run["verdict"]) for name, run in runs.items()} == {
        "a": ("broken", "rejected"),
        "b": ("intact", "admissible"),
    }
    return t.failures(runs["a"])


EVENT_CHANGES = {
    "edit": (
        lambda old: t.edited(old, 6),
        [(6, "event seq 6 was edited; 17 of 18 sealed events still match, the first 6")],
    ),
    "edit-first": (lambda old: t.edited(old, 0), [(0, "event seq 0 was edited")]),
    "edit-last": (lambda old: t.edited(old, 17), [(17, "event seq 17 was edited")]),
    "edit-two": (lambda old: t.edited(t.edited(old, 3), 12), [(3, "seq 3 was edited"), (12, "seq 12 was edited")]),
    "edit-into-rubbish": (lambda old: [*old[:6], b"\xff{\n", *old[7:]], [(6, "seq 6 was edited")]),
    "edit-of-seq": (lambda old: [*old[:6], old[6].replace(b": 6,", b": 60,"), *old[7:]], [(6, "seq 6 was edited")]),
    "removal": (lambda old: old[:4] + old[5:], [(4, "event seq 4 was removed; 17 of 18")]),
    "removal-of-several": (lambda old: old[:4] + old[7:], [(4, "events seq 4 to 6 were removed")]),
    "insertion": (lambda old: [*old[:7], PLANTED, *old[7:]], [(7, "event seq 7 was inserted; 18 of 18")]),
    "repetition": (lambda old: [*old[:9], old[2], *old[9:]], [(2, "seq 2 was inserted")]),
    "move-later": (lambda old: [*old[:4], *old[5:12], old[4], *old[12:]], [(4, "event seq 4 was moved")]),
    "move-earlier": (lambda old: [*old[:4], old[11], *old[4:11], *old[12:]], [(11, "event seq 11 was moved")]),
    "cut-tail": (lambda old: old[:15], [(15, "events seq 15 to 17 were cut off the end; 15 of 18")]),
    "cut-mid-line": (lambda old: [*old[:15], old[15][:30]], [(15, "seq 15 was edited"), (16, "16 to 17 were cut off")]),
    "emptied": (lambda old: [], [(0, "events seq 0 to 17 were cut off the end; 0 of 18")]),
    "removal-renumbered": (
        lambda old: t.renumbered(old[:4] + old[5:]),
        [(4, "seq 4 was removed"), (5, "5 to 17 were renumbered")],
    ),
    "two-removals-renumbered": (
        lambda old: t.renumbered(old[:4] + old[5:11] + old[12:]),
        [(4, "seq 4 was removed"), (11, "seq 11 was removed"), (5, "renumbered"), (12, "renumbered")],
    ),
    "insertion-renumbered": (
        lambda old: t.renumbered([*old[:7], PLANTED, *old[7:]]),
        [(7, "seq 7 was inserted"), (7, "7 to 17 were renumbered")],
    ),
    "line-ends": (lambda old: [line[:-1] + b"\r\n" for line in old], [(None, "its line ends were converted")]),
    "line-ends-and-edit": (
        lambda old: [line[:-1] + b"\r\n" for line in t.edited(old, 6)],
        [(6, "seq 6 was edited; apart from converted line ends, 17 of 18")],
    ),
    "final-line-end": (lambda old: [*old[:-1], old[-1][:-1]], [(None, "only the final line end")]),
}


@pytest.mark.parametrize("name", EVENT_CHANGES)
def test_a_changed_event_is_named(name, bundle, check):
    change, expected = EVENT_CHANGES[name]
    t.edit_lines(bundle, change)
    found = only_a_is_broken(check(bundle))
    assert [(finding["rule"], finding["seq"]) for finding in found] == [
        ("integrity.events", seq) for seq, _ in expected
    ]
    for finding, (_, words) in zip(found, expected, strict=True):
        assert words in finding["message"].lower()
        assert finding["file"].endswith("events.jsonl")


def plant(path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"planted")


FILE_CHANGES = {
    "manifest-edited": ("manifest.json", lambda path: t.replace(path, b'"42"', b'"43"'), "manifest", "was edited"),
    "manifest-line-ends": ("manifest.json", lambda path: t.replace(path, b"\n", b"\r\n"), "manifest", "line ends"),
    "manifest-too-new": ("manifest.json", lambda path: t.replace(path, b"st/1", b"st/9"), "manifest", "was edited"),
    "events-missing": ("events.jsonl", lambda path: path.unlink(), "events", "is missing"),
    "leaves-edited": ("events.leaves", plant, "seal", "was edited"),
    "artifact-edited": (ARTIFACT, plant, "files", "was edited"),
    "artifact-missing": (ARTIFACT, lambda path: path.unlink(), "files", "is missing"),
    "artifact-added": ("artifacts/" + "0" * 64, plant, "files", "was added"),
    "file-added": ("notes.txt", plant, "files", "was added"),
}


@pytest.mark.parametrize("name", FILE_CHANGES)
def test_a_changed_file_is_named(name, bundle, check):
    file, change, part, words = FILE_CHANGES[name]
    change(run_folder(bundle, "a") / file)
    (finding,) = only_a_is_broken(check(bundle))
    assert (finding["rule"], finding["file"].endswith(file)) == (f"integrity.{part}", True)
    assert words in finding["message"]


def test_what_still_matches_is_said(bundle):
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    findings = t.verified(bundle)["a"]["findings"]
    results = {found["rule"]: found["result"] for found in findings}
    assert [results[f"integrity.{part}"] for part in ("manifest", "files", "events")] == ["pass", "pass", "fail"]
    assert [(found["step"], found["line"]) for found in findings if found["rule"] == "integrity.events"] == [(2, 7)]


def test_an_edit_is_named_although_the_digests_in_both_seals_were_refreshed(bundle, check):
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    t.refresh_digests(run_folder(bundle, "a") / "seal.json")
    t.refresh_digests(bundle / "data/bundle.json")
    t.rebag(bundle)
    assert [finding["seq"] for finding in only_a_is_broken(check(bundle))] == [6]


def test_an_edit_is_caught_although_the_leaves_were_refreshed(bundle, check):
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    folder = run_folder(bundle, "a")
    lines = (folder / "events.jsonl").read_bytes().splitlines()
    (folder / "events.leaves").write_bytes(b"".join(leaf_hash(line).hex().encode() + b"\n" for line in lines))
    assert any("cannot be named" in finding["message"] for finding in only_a_is_broken(check(bundle)))


def test_a_removed_run_is_named(bundle, check):
    shutil.rmtree(run_folder(bundle, "a"))
    runs = check(bundle)
    assert "was removed" in only_a_is_broken(runs)[0]["message"]
    assert "Removed from the same bundle: a." in [finding["message"] for finding in runs["b"]["findings"]]


def test_a_run_swapped_in_from_another_bundle_is_named(bundle, check, tmp_path):
    other = seal(tmp_path / "other", write_run(tmp_path / "c"))
    place = run_folder(bundle, "a")
    shutil.rmtree(place)
    shutil.copytree(run_folder(other, "c"), place)
    assert "lists a here, but the seal is that of c" in only_a_is_broken(check(bundle))[0]["message"]


def test_another_run_of_the_same_id_cannot_be_swapped_in(bundle, check, tmp_path):
    other = seal(tmp_path / "other", write_run(tmp_path / "a"))
    place = run_folder(bundle, "a")
    shutil.rmtree(place)
    shutil.copytree(run_folder(other, "a"), place)
    assert "or the run was swapped" in only_a_is_broken(check(bundle))[0]["message"]


def test_an_added_run_is_rejected_and_mentioned_to_the_others(bundle, check, tmp_path):
    added = run_folder(seal(tmp_path / "other", write_run(tmp_path / "c")), "c")
    shutil.copytree(added, bundle / "data/runs" / added.name)
    runs = check(bundle)
    assert {name: run["verdict"] for name, run in runs.items()} == {
        "a": "admissible",
        "b": "admissible",
        "c": "rejected",
    }
    assert "does not list it" in t.failures(runs["c"])[0]["message"]
    assert [found["result"] for found in runs["a"]["findings"] if found["rule"] == "integrity.complete"] == ["warn"]


@pytest.fixture
def intake(tmp_path):
    return seal(tmp_path / "intake", t.tau_bench_log(tmp_path / "log.json"), write_run(tmp_path / "native"))


@pytest.mark.parametrize(("change", "words"), [(plant, "was edited"), (lambda path: path.unlink(), "is missing")])
def test_a_changed_log_breaks_only_the_runs_taken_from_it(change, words, intake, check):
    change(next(intake.glob("data/sources/*")))
    runs = check(intake)
    assert runs.pop("native")["integrity"] == "intact"
    assert [words in t.failures(run)[0]["message"] for run in runs.values()] == [True, True]


def test_a_file_cannot_hide_under_the_name_of_a_source(intake, check):
    run_id = next(name for name in t.verified(intake) if name != "native")
    plant(run_folder(intake, run_id) / "sources" / next(intake.glob("data/sources/*")).name)
    assert "was added" in t.failures(check(intake)[run_id])[0]["message"]


def test_a_link_in_place_of_a_file_is_not_followed(bundle, tmp_path):
    events = run_folder(bundle, "a") / "events.jsonl"
    events.symlink_to(events.rename(tmp_path / "elsewhere"))
    assert "is a link" in only_a_is_broken(t.verified(bundle))[0]["message"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("top", ["bundle/data", "bundle/./data", "bundle/DATA", "bundle//data", "bundle/../data"])
def test_a_second_zip_entry_for_a_sealed_file_is_caught(top, bundle):
    folder, archive = run_folder(bundle, "a"), t.zipped(bundle)
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr(f"{top}/runs/{folder.name}/events.jsonl", (folder / "events.jsonl").read_bytes())
    assert t.verified(archive)["a"]["integrity"] == "broken"


def test_what_file_managers_leave_behind_only_warns(bundle):
    plant(run_folder(bundle, "a") / ".DS_Store")
    run = t.verified(t.zipped(bundle))["a"]
    assert run["verdict"] == "admissible"
    assert any(".DS_Store" in found["message"] for found in run["findings"] if found["result"] == "warn")


def test_a_broken_copy_is_not_hidden_by_a_sound_one(original, bundle):
    plant(run_folder(bundle, "a") / "notes.txt")
    assert trajscope("verify", original, bundle).code == trajscope("verify", bundle, original).code == 1


def test_a_run_taken_out_of_its_bundle_is_never_admissible(bundle, tmp_path):
    alone = shutil.copytree(run_folder(bundle, "a"), tmp_path / "alone")
    assert t.verified(alone)["a"]["verdict"] == "undetermined"
    t.replace(alone / "events.jsonl", b"five days", b"nine days")
    assert [finding["seq"] for finding in t.failures(t.verified(alone)["a"])] == [6]


def test_a_bundle_with_no_run_does_not_pass(bundle):
    shutil.rmtree(bundle / "data/runs")
    t.edit_json(
        bundle / "data/bundle.json", lambda value: value.update(subject=[], predicate={"runs": {}, "sources": []})
    )
    t.rebag(bundle)
    outcome = trajscope("verify", bundle)
    assert (outcome.code, "holds no run" in outcome.err) == (2, True)


@given(st.integers(1, 40).flatmap(lambda size: st.tuples(st.just(size), st.sets(st.integers(0, size - 1), min_size=1))))
def test_any_set_of_edits_or_removals_is_named_event_by_event(choice):
    size, chosen = choice
    lines = [json.dumps({"seq": seq, "type": "clock"}).encode() for seq in range(size)]
    sealed = list(map(leaf_hash, lines))
    edits = [line + b" " * (seq in chosen) for seq, line in enumerate(lines)]
    removals = [line for seq, line in enumerate(lines) if seq not in chosen]
    for changed, kinds in ((edits, {"edited"}), (removals, {"removed", "cut off the end"})):
        changes = locate_changes(changed, sealed).changes
        assert {seq for change in changes for seq in range(change.seq, change.last_seq + 1)} == chosen
        assert {change.kind for change in changes} <= kinds
