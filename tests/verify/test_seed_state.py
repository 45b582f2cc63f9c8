"""Seed-state manifests, whose digest is their seal."""

import json

import pytest

from tests.seal.tampering import verified
from tests.support import seal, trajscope
from viewer.errors import TrajscopeError
from viewer.seal.seed_state import hashed_text, replay_digest

CONTEXT = {
    "algorithm": "PCG64",
    "initial_seed": "7",
    "consumption_parameters": [["bound", "6"]],
    "external_entropy_bypass": False,
}
# The original check admits these; a name with two values leaves it open which one was used.
CONTRADICTORY = ("duplicate-key-conflicting", "duplicate-key-conflicting-swapped")


@pytest.fixture(scope="module")
def vectors(shared):
    return json.loads((shared / "vectors/seed-state.json").read_bytes())


def write(path, context, digest=None):
    path.write_text(json.dumps({"context": context} | ({"replay_digest": digest} if digest else {})))
    return path


def only_run(*arguments):
    (run,) = verified(*arguments).values()
    return run


def test_every_digest_and_refusal(vectors):
    for case in vectors["cases"]:
        if "error" in case:
            with pytest.raises(TrajscopeError) as refusal:
                replay_digest(case["context"])
            assert refusal.value.message == case["error"]["message"]
        else:
            assert hashed_text(case["context"]) == case["hashed_text"]
            assert replay_digest(case["context"]) == case["replay_digest"]


@pytest.mark.parametrize("algorithm", ["MT19937", "PCG64", "PHILOX_4X32", "OS_URANDOM"])
def test_every_verdict(algorithm, vectors, tmp_path):
    for case in (case for case in vectors["cases"] if "verify" in case):
        expected = "admissible" if case["verify"][algorithm]["admissible"] else "rejected"
        if expected == "admissible" and case["name"] in CONTRADICTORY:
            expected = "undetermined"
        run = only_run(write(tmp_path / "state.json", case["context"], case["replay_digest"]), "--algorithm", algorithm)
        assert (run["integrity"], run["verdict"]) == ("intact", expected), case["name"]


def test_all_that_the_original_check_wrongly_admits_is_rejected(vectors, tmp_path):
    cases = vectors["wrongly_admitted"]["cases"]
    assert cases
    for case in cases:
        path = write(tmp_path / "state.json", case["context"], case["stored_digest"])
        run = only_run(path, "--algorithm", case["current_algorithm"])
        assert (run["integrity"], run["verdict"]) == ("broken", "rejected"), case["name"]


def test_a_sound_state_is_admissible_for_seeded_replay_only(tmp_path):
    digest = replay_digest(CONTEXT)
    path = write(tmp_path / "state.json", CONTEXT | {"algorithm": 2}, digest)
    for evidence in (path, seal(tmp_path / "bundle", path)):
        modes = only_run(evidence)["modes"]
        assert [modes[mode]["verdict"] for mode in modes] == ["admissible", "undetermined", "undetermined"]
        assert trajscope("verify", evidence).code == 0
    assert trajscope("verify", path, "--expect", digest).code == 0
    assert trajscope("verify", path, "--algorithm", "1").code == 1


@pytest.mark.parametrize(
    ("change", "verdict"),
    [({"initial_seed": "8"}, "rejected"), ({"consumption_parameters": []}, "rejected"), ({}, "admissible")],
)
def test_the_digest_is_recomputed(change, verdict, tmp_path):
    assert only_run(write(tmp_path / "state.json", CONTEXT | change, replay_digest(CONTEXT)))["verdict"] == verdict


def test_a_bypass_flag_that_only_hashes_as_false_does_not_pass(tmp_path):
    path = write(tmp_path / "state.json", CONTEXT | {"external_entropy_bypass": "False"}, replay_digest(CONTEXT))
    assert only_run(path)["verdict"] != "admissible"


def test_without_a_digest_it_is_unsealed(tmp_path):
    run = only_run(write(tmp_path / "state.json", CONTEXT))
    assert (run["integrity"], run["verdict"]) == ("unsealed", "undetermined")


@pytest.mark.parametrize("digest", [None, "0" * 64])
@pytest.mark.parametrize(
    ("change", "cause"),
    [({"initial_seed": " "}, "must be explicitly provided"), ({"algorithm": "OS_URANDOM"}, "use a seeded algorithm")],
)
def test_seal_refuses_what_the_format_never_seals(change, cause, digest, tmp_path):
    outcome = trajscope("seal", write(tmp_path / "state.json", CONTEXT | change, digest), "-o", tmp_path / "bundle")
    assert (outcome.code, cause in outcome.err, (tmp_path / "bundle").exists()) == (2, True, False)
