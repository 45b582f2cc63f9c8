"""The verifier reads the disk again, as the window does long after opening."""

import json
import pickle
import shutil

import pytest

from tests.seal import tampering as t
from tests.support import seal, write_run
from tests.verify.test_seed_state import CONTEXT
from viewer.case.evidence import Evidence
from viewer.case.verifying import Subject, resolve_target, verify_runs
from viewer.errors import TrajscopeError
from viewer.load.sealing import seal_runs
from viewer.seal.keys import load_public_key
from viewer.seal.seed_state import replay_digest
from viewer.seal.trust import TrustedKey
from viewer.verify.request import Request


@pytest.fixture
def evidence():
    with Evidence() as opened:
        yield opened


def verify(run):
    return verify_runs([Subject([run])], Request(), [])[0]


def objections(result):
    return {finding.rule for finding in result.bearing() if finding.result.blocks}


def test_an_edit_after_opening_is_found_and_so_is_its_repair(evidence, tmp_path):
    bundle = t.two_runs(tmp_path)
    run = evidence.open_one(f"{bundle}#a")
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    result = verify(run)
    assert (result.verdict, objections(result)) == ("rejected", {"integrity.events", "record.current"})
    t.edit_lines(bundle, lambda old: [line.replace(b'"note": "x", ', b"") for line in old])
    assert verify(run).verdict == "admissible"


@pytest.mark.parametrize("name", ["bundle", "bundle.zip"])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_bundle_deleted_or_replaced_after_opening_is_rejected(name, is_replaced, evidence, tmp_path):
    bundle = seal(tmp_path / name, write_run(tmp_path / "a"))
    run = evidence.open_one(str(bundle))
    shutil.rmtree(bundle) if bundle.is_dir() else bundle.unlink()
    if is_replaced:
        seal(bundle, write_run(tmp_path / "other", changes={"outcome.status": "failure"}, run_id="a"))
    assert (verify(run).integrity, verify(run).verdict) == ("broken", "rejected")


@pytest.mark.parametrize("file", ["manifest.json", "events.jsonl", f"artifacts/{t.POLICY_SHA256}"])
def test_a_loose_run_that_changed_is_undetermined_and_is_not_sealed(file, evidence, tmp_path):
    run = evidence.open_one(str(t.run_with_artifact(tmp_path / "a")))
    path = tmp_path / "a" / file
    path.write_bytes(path.read_bytes().replace(b"efund", b"EFUND"))
    result = verify(run)
    assert [finding.file for finding in result.findings if finding.rule == "record.current"] == [str(path)]
    assert {replay.verdict for replay in result.modes.values()} == {"undetermined"}
    with pytest.raises(TrajscopeError, match="changed on disk"):
        seal_runs([run], tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_a_seed_state_that_changed_is_no_longer_intact(evidence, tmp_path):
    path = tmp_path / "state.json"
    path.write_text(json.dumps({"context": CONTEXT, "replay_digest": replay_digest(CONTEXT)}))
    run = evidence.open_one(str(path))
    t.replace(path, b'"7"', b'"8"')
    assert (verify(run).integrity, verify(run).verdict) == ("unsealed", "undetermined")


def test_arguments_and_results_can_cross_to_a_worker_process(evidence, tmp_path):
    key = t.make_key(tmp_path)
    runs = evidence.open([str(t.two_runs(tmp_path, "--key", key))])
    request = Request(target=resolve_target(str(tmp_path / "b"), "MT19937"), require_signature=True)
    arguments = [Subject([run], 2) for run in runs], request, [TrustedKey.of("me", load_public_key(t.public(key)))]
    results = verify_runs(*pickle.loads(pickle.dumps(arguments)))
    assert pickle.loads(pickle.dumps(results)) == results
    assert [result.headline for result in results] == ["Admissible · trusted signature"] * 2
