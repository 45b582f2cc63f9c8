import json
import shutil
import zipfile

import bagit
import pytest
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from tests.report.papers import Paper, report
from tests.support import LOOSE_RUN, SAMPLES, seal, trajscope
from viewer.case.casefile import CaseView, Conclusion, write_case
from viewer.case.custody import receipts
from viewer.case.evidence import Evidence
from viewer.case.notes import Note
from viewer.seal import handover
from viewer.seal.keys import load_public_key

KEY, PUBLIC = SAMPLES / "keys-v1/ed25519", SAMPLES / "keys-v1/ed25519.pub"
OTHER_KEY = SAMPLES / "keys-v1/p256"
FROZEN = SAMPLES / "handover-v1.zip"
UNLOCKED = {"TRAJSCOPE_PASSPHRASE": "sample"}


@pytest.fixture(autouse=True)
def passphrase(own_settings, monkeypatch):
    monkeypatch.setenv("TRAJSCOPE_PASSPHRASE", "sample")


def write_noted_case(folder):
    (folder / "logs").mkdir(parents=True)
    log = shutil.copy(SAMPLES / "case-v2/chat.json", folder / "logs/100% chat.json")
    paths = [str(log), str(seal(folder / "sealed.trajbundle", LOOSE_RUN))]
    with Evidence() as evidence:
        run = evidence.open(paths[:1])[0]
        evidence.log(*receipts(paths, evidence.open(paths), "Ada"))
        evidence.notes.change(add=(Note.on(run, 2, "note", "The deletion was correct.", "Ada"),))
        evidence.conclusion = Conclusion.of("No harm was done.", "Ada")
        write_case(folder / "job.trajcase", evidence.case_maker(CaseView())())
    return folder / "job.trajcase"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return write_noted_case(tmp_path_factory.mktemp("desk"))


@pytest.fixture(scope="module")
def handed(case, tmp_path_factory):
    output = tmp_path_factory.mktemp("out") / "job.zip"
    outcome = trajscope(
        "handover", case, "-o", output, "--key", KEY, "--to", "Legal", "--examiner", "Ada", env=UNLOCKED
    )
    assert outcome.code == 0, outcome.err
    return output


@pytest.fixture
def unpacked(handed, tmp_path):
    shutil.unpack_archive(handed, tmp_path)
    return tmp_path / "job"


def opened(path):
    with Evidence() as evidence:
        notes = [(note.step, note.text) for run in evidence.open([str(path)]) for note in evidence.notes.of(run)]
        return notes, evidence.conclusion.text, [entry.action for entry in evidence.custody], evidence.problems


WHOLE = [(2, "The deletion was correct.")], "No harm was done.", ["received", "received", "handed over"], []


def test_a_stranger_opens_verifies_and_rechecks_it(handed, unpacked):
    assert opened(handed) == opened(unpacked) == WHOLE
    for path in (handed, unpacked):
        outcome = trajscope("recheck", path, "--trust", PUBLIC)
        assert (outcome.code, outcome.out.splitlines()[0]) == (0, "✓ Unchanged since it was sealed by ed25519.pub")
    assert trajscope("verify", handed, "--trust", PUBLIC, "--authenticity-only").code == 0
    assert trajscope("verify", handed, "--trust", PUBLIC).code == 3
    assert trajscope("recheck", handed).code == trajscope("verify", handed, "--authenticity-only").code == 3
    assert trajscope("recheck", handed, "--trust", f"{OTHER_KEY}.pub").code == 1


def test_the_frozen_version_1_handover_opens_whole():
    assert opened(FROZEN) == WHOLE
    outcome = trajscope("recheck", FROZEN, "--trust", PUBLIC, "--json").json
    assert outcome["handovers"][0]["signer"] == "trusted"
    assert [item for item in outcome["disagreements"] if item["fact"].startswith(("SHA-256", "seal", "presence"))] == []


def test_it_holds_the_evidence_byte_for_byte_and_nothing_of_the_examiners_disk(case, unpacked):
    copy = unpacked / "data/evidence" / case.parent.name / "sealed.trajbundle"
    assert copy.read_bytes() == case.with_name("sealed.trajbundle").read_bytes()
    assert str(case.parent) not in (unpacked / "data/case.trajcase").read_text()
    paper = Paper(unpacked / "data/report.pdf")
    for words in ("No harm was done.", "The deletion was correct.", 'delete {"path": "2019"}', "deleted"):
        assert paper.says(words, page=1)
    assert paper.says("Ada handed over job.zip to Legal.") and paper.says("Ada received 100% chat.json.")


def test_the_reference_tools_accept_it(unpacked):
    bagit.Bag(str(unpacked)).validate()
    envelope = Envelope.from_dict(json.loads((unpacked / "signatures/handover.dsse.json").read_bytes()))
    assert envelope.verify([SSlibKey.from_crypto(load_public_key(PUBLIC))], 1)
    assert envelope.payload == (unpacked / "data/handover.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("data/case.trajcase", b"was correct", b"was a fraud"),
        ("data/case.trajcase", b"No harm", b"Much harm"),
        ("data/report.pdf", b"%%EOF", b"%%EOF "),
        ("data/evidence/logs/100% chat.json", b"2019 2020", b"2019 2021"),
        ("data/handover.json", b"report.pdf", b"report.pdg"),
        ("data/handover.json", None, None),
        ("data/evidence/planted.txt", None, b"new"),
    ],
)
def test_any_change_breaks_its_seal(unpacked, name, old, new):
    file = unpacked / name
    file.write_bytes(file.read_bytes().replace(old, new) if old else new) if new else file.unlink()
    for command in ("recheck", "verify"):
        outcome = trajscope(command, unpacked)
        assert (outcome.code, outcome.out.splitlines()[0]) == (1, "✕ Changed since it was sealed: the seal is broken")
    again = trajscope("handover", unpacked, "-o", unpacked.with_name("again.zip"))
    assert (again.code, "would hide" in again.err) == (2, True)


def test_a_full_disk_leaves_nothing(case, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(handover, "write_tag_files", fail)
    outcome = trajscope("handover", case, "-o", tmp_path / "out.zip")
    assert (outcome.code, "space" in outcome.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_handover_is_handed_on_whole(handed, tmp_path):
    assert trajscope("handover", handed, "-o", tmp_path / "on.zip", "--key", OTHER_KEY).code == 0
    assert opened(tmp_path / "on.zip") == (*WHOLE[:2], [*WHOLE[2], "received", "handed over"], [])
    assert trajscope("recheck", tmp_path / "on.zip", "--trust", f"{OTHER_KEY}.pub").code == 0
    assert "is a handover" in trajscope("sign", handed, "--key", KEY).err


def test_it_replaces_nothing(case, handed):
    assert "never replaces" in trajscope("handover", case, "-o", handed).err


def test_a_case_opens_inside_a_folder_or_zip(case, tmp_path):
    for path in (case.parent, shutil.make_archive(tmp_path / "sent", "zip", case.parent)):
        assert opened(path) == (*WHOLE[:2], ["received", "received"], [])


def test_an_edit_inside_a_zipped_case_is_called_a_change(case, tmp_path):
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        for file in filter(lambda file: file.is_file(), case.parent.rglob("*")):
            archive.writestr(file.relative_to(case.parent).as_posix(), file.read_bytes().replace(b"2020", b"2021"))
    assert "chat.json: this evidence changed" in trajscope("runs", tmp_path / "sent.zip").err


def test_a_case_in_a_folder_reads_nothing_outside_it(case, tmp_path):
    shutil.copytree(SAMPLES / "awkward-run", tmp_path / "awkward-run")
    shutil.copy(case, tmp_path)
    outcome = trajscope("runs", tmp_path, "--json").json
    assert [run["id"] for run in outcome["runs"]] == ["refund-0002"]
    assert all("open the case itself" in problem["message"] for problem in outcome["problems"])


@pytest.mark.parametrize("name", ["intake", "intake.trajbundle"])
def test_a_case_finds_its_log_in_the_bundle_beside_it(tmp_path, name):
    case = write_noted_case(tmp_path)
    sealing = trajscope("seal", case, "-o", tmp_path / name)
    assert "notes, conclusion and custody log are not in it" in sealing.out
    shutil.rmtree(tmp_path / "logs")
    assert opened(case)[::3] == (WHOLE[0], [])
    assert {run["integrity"] for run in trajscope("runs", case, "--json").json["runs"]} == {"intact"}


def test_a_note_changed_in_the_case_disagrees_with_the_report(tmp_path):
    case = write_noted_case(tmp_path / "desk")
    data = report(tmp_path / "r.json", case)
    assert trajscope("recheck", tmp_path / "r.json", case).code == 0
    case.write_text(case.read_text().replace("was correct", "was a fraud"))
    assert trajscope("recheck", tmp_path / "r.json", case).code == 1
    (tmp_path / "r.json").write_text(json.dumps(data).replace('"deleted"', '"kept"').replace('\\"deleted', '\\"kept'))
    assert (
        trajscope("recheck", tmp_path / "r.json", case.with_name("logs"), case.with_name("sealed.trajbundle")).code == 1
    )


def test_a_case_from_windows_opens(tmp_path):
    case = write_noted_case(tmp_path)
    stored = json.loads(case.read_text())
    for item, relative in zip(stored["evidence"], ("logs\\100% chat.json", None), strict=True):
        item |= {"path": "D:\\Fälle\\" + item["relative_path"].replace("/", "\\"), "relative_path": relative}
    case.write_text(json.dumps(stored))
    assert opened(case)[::3] == (WHOLE[0], [])
    case.with_name("sealed.trajbundle").unlink()
    assert [problem.file for problem in opened(case)[3]] == [str(tmp_path / "sealed.trajbundle")]


def test_the_released_case_is_handed_over_with_its_notes(shared, tmp_path):
    noted = shared / "released/d975cb9/noted"
    assert trajscope("handover", noted / "noted.trajcase", "-o", tmp_path / "h.zip", "--key", KEY).code == 0
    assert trajscope("recheck", tmp_path / "h.zip", "--trust", PUBLIC).code == 0
    for path in (tmp_path / "h.zip", noted):
        with Evidence() as evidence:
            notes = [note for run in evidence.open([str(path)]) for note in evidence.notes.of(run)]
        assert (len(notes), [note for note in notes if note.written_on]) == (5, [])
