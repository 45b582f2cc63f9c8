"""Version 1 bundles, keys and trust stores must open and verify in every later release. Never regenerate these."""

import shutil

import pytest

from tests.seal.tampering import digest, verified
from tests.support import SAMPLES, seal, trajscope

FROZEN = SAMPLES / "sealed-v1"
FINGERPRINT = "7bc8235dd2ae16c26b512f87136c00848517662b133aecc1ea1b78fcd8c4179d"
# Format, steps and verdict.
RUNS = {
    "refund-0001": ("trajscope", 4, "admissible"),
    "refund-0002": ("trajscope", 4, "rejected"),
    "tau-bench-017ff979a3e4": ("tau-bench", 1, "undetermined"),
    "tau-bench-d91ccd487fa9": ("tau-bench", 1, "undetermined"),
}
pytestmark = pytest.mark.parametrize(
    "bundle", [FROZEN / "incident", FROZEN / "incident.trajbundle"], ids=["folder", "zip"]
)


def test_it_opens_whole(bundle):
    output = trajscope("runs", bundle, "--json").json
    assert output["problems"] == []
    assert {run["id"]: (run["format"], run["steps"]) for run in output["runs"]} == {
        run_id: facts[:2] for run_id, facts in RUNS.items()
    }


def test_it_verifies_by_the_trust_store_and_by_the_public_key(bundle, own_settings):
    by_key = verified(bundle, "--trust", FROZEN / "countersigner.pub", "--expect", FINGERPRINT)
    shutil.copy(FROZEN / "trust.json", own_settings)
    for runs in (by_key, verified(bundle, "--require-signature")):
        assert {run_id: (run["integrity"], run["signer"], run["verdict"]) for run_id, run in runs.items()} == {
            run_id: ("intact", "trusted", facts[2]) for run_id, facts in RUNS.items()
        }


def test_sealing_it_again_gives_the_same_fingerprint(bundle, tmp_path):
    assert digest(seal(tmp_path / "again", bundle) / "data/bundle.json") == FINGERPRINT
