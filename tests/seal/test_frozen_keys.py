"""Version 1 keys must sign in every later release. These two protect nothing. Never regenerate them."""

import pytest

from tests.seal.tampering import public, verified
from tests.support import LOOSE_RUN, SAMPLES, seal, trajscope

FINGERPRINTS = {
    "ed25519": "SHA256:tkdAv4vitvAHEbAOKgeSLVWDv4wHIr3q2Z0diM+tb/E",
    "p256": "SHA256:OIZO7mDrt0sUeLcXPgErvwU24Z+X1BdCQk4Z/2kjYLw",
}


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_it_signs_and_keeps_its_fingerprint(name, tmp_path, monkeypatch):
    key = SAMPLES / "keys-v1" / name
    monkeypatch.setenv("TRAJSCOPE_PASSPHRASE", "sample")
    bundle = seal(tmp_path / "bundle", LOOSE_RUN, "--key", key)
    assert FINGERPRINTS[name] in trajscope("trust", "add", public(key)).out
    assert [run["signer"] for run in verified(bundle).values()] == ["trusted"]
