import json
import os
import shutil

import pytest

from tests.report.papers import report
from tests.support import LOOSE_RUN, SAMPLES, run_folder, seal, trajscope
from viewer.case.casefile import CaseView, write_case
from viewer.case.evidence import Evidence
from viewer.case.verifying import Subject, verify_runs
from viewer.verify.request import Request
from viewer.verify.wording import authenticity_details

KEY, OTHER_KEY = SAMPLES / "keys-v1/ed25519", SAMPLES / "keys-v1/p256"
TRUST = ("--trust", f"{KEY}.pub")
LOG = SAMPLES / "case-v2/chat.json"


@pytest.fixture(autouse=True)
def passphrase(own_settings, monkeypatch):
    monkeypatch.setenv("TRAJSCOPE_PASSPHRASE", "sample")


@pytest.fixture
def signed(tmp_path):
    return seal(tmp_path / "signed", LOOSE_RUN, "--key", KEY)


def answers(*arguments):
    outcome = trajscope("verify", *arguments, "--json")
    return outcome.code, {os.path.basename(run["source"]): run["signer"] for run in outcome.json["runs"]}


def edit_envelope(bundle, change):
    file = bundle / "signatures/bundle.dsse.json"
    envelope = json.loads(file.read_bytes())
    change(envelope["signatures"])
    file.write_text(json.dumps(envelope))


def test_each_copy_answers_for_its_own_signature(signed, tmp_path):
    unsigned, other = seal(tmp_path / "a-unsigned", LOOSE_RUN), seal(tmp_path / "other", LOOSE_RUN, "--key", OTHER_KEY)
    forged = shutil.copytree(signed, tmp_path / "forged")
    edit_envelope(forged, lambda signatures: signatures[0].update(sig="AAAA" + signatures[0]["sig"][4:-4] + "AA=="))
    expected = {"signed": "trusted", "a-unsigned": "unsigned", "other": "untrusted", "forged": "invalid"}
    assert answers(unsigned, signed, other, forged, LOOSE_RUN, *TRUST) == (1, expected | {"loose-run": "unsigned"})
    assert "refund-0001 in a-unsigned" in trajscope("verify", unsigned, signed, *TRUST).out
    paper = report(tmp_path / "r.pdf", unsigned, signed, *TRUST)
    assert paper.says("The required trusted signature is missing a-unsigned", page=1)
    assert paper.says("Unchanged since it was sealed by ed25519.pub signed", page=1)
    assert [(run["source"], run["signer"]) for run in paper.data["runs"]] == [("a-unsigned", "unsigned")]
    assert trajscope("recheck", paper.path, signed, unsigned, *TRUST).code == 0
    assert trajscope("recheck", paper.path, unsigned, *TRUST).code == 1


@pytest.mark.parametrize("named", ["job.trajcase", "."])
def test_a_case_remembers_its_checks(signed, tmp_path, named):
    trajscope("trust", "add", f"{KEY}.pub")
    with Evidence() as evidence:
        fingerprint = evidence.open_one(str(signed)).provenance.bundle_fingerprint
        view = CaseView(require_signature=True, expected=[fingerprint])
        write_case(tmp_path / "job.trajcase", evidence.case_maker(view)())
    assert trajscope("verify", tmp_path / named).code == 0
    shutil.rmtree(signed / "signatures")
    assert trajscope("verify", tmp_path / named).code == 1


def test_nothing_of_a_broken_record_is_stated_plainly(signed, tmp_path):
    events = run_folder(signed, "refund-0001") / "events.jsonl"
    lines = events.read_text().splitlines(keepends=True)
    events.write_text("".join([*lines[:12], lines[12].replace("12.5", "92.5"), *lines[13:]]))
    paper = report(tmp_path / "r.pdf", signed)
    assert paper.data["runs"][0]["altered_steps"] == [4]
    assert paper.says("Changed since it was sealed", page=1) and paper.says("claimed success", page=1)
    words = " ".join(paper.text.split())
    assert words.count("admissible through") == words.count("(admissible through") > 0
    assert "claimed success" in trajscope("tree", signed).out
    assert len(trajscope("runs", signed, "--filter", "has:altered", "--json").json["runs"]) == 1


@pytest.mark.parametrize(
    ("cut", "words", "integrity", "verdict"),
    [
        (lambda whole: whole, "matches", "intact", "admissible"),
        (lambda whole: whole[:12], "too short", "intact", "undetermined"),
        (lambda whole: whole[::-1], "does not match", "broken", "rejected"),
    ],
)
def test_an_expected_fingerprint_gets_an_answer(signed, cut, words, integrity, verdict):
    with Evidence() as evidence:
        run = evidence.open_one(str(signed))
        expected = cut(run.provenance.bundle_fingerprint)
        [result] = verify_runs([Subject([run])], Request(expected=(expected,)), [])
    assert (result.integrity, result.verdict) == (integrity, verdict)
    assert words in " ".join(authenticity_details(result.authenticity))
    outcome = trajscope("verify", signed, "--expect", expected)
    assert words in outcome.out + outcome.err


def test_the_answer_leads_with_who_sealed_and_countersigned_and_when(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1772357400")
    bundle = seal(tmp_path / "log.zip", LOG, "--key", KEY)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1772443800")
    for key, name in ((OTHER_KEY, "Legal"), (KEY, "Intake desk")):
        trajscope("sign", bundle, "--key", key)
        trajscope("trust", "add", f"{key}.pub", "--name", name)
    outcome = trajscope("verify", bundle, *TRUST)
    lead, _, sealer, countersigner, fingerprint = outcome.out.splitlines()[:5]
    assert (outcome.code, lead) == (3, "✓ Unchanged since it was sealed by Intake desk")
    assert "Sealed by Intake desk on 2026-03-01 09:30 UTC" in sealer
    assert "Countersigned by Legal on 2026-03-02 09:30 UTC" in countersigner
    assert "Fingerprint" in fingerprint
    assert trajscope("verify", bundle, "--authenticity-only").code == 0


def test_only_a_trusted_key_or_a_kept_fingerprint_makes_evidence_authentic(signed):
    def code(*arguments):
        return trajscope("verify", *arguments, "--authenticity-only").code

    fingerprint = trajscope("verify", signed, "--json").json["runs"][0]["bundle_fingerprint"]
    assert (code(signed), code(LOOSE_RUN), code(signed, "--expect", fingerprint), code(LOOSE_RUN, *TRUST)) == (
        3,
        3,
        0,
        1,
    )


def test_a_stated_time_cannot_be_swapped(signed):
    trajscope("sign", signed, "--key", OTHER_KEY)
    edit_envelope(signed, lambda signatures: signatures[0].update(stated=signatures[1]["stated"]))
    assert answers(signed, *TRUST) == (1, {"signed": "invalid"})
