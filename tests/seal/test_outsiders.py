"""Other people's tools agree with ours about our bundles."""

import base64
import json
import shutil
import subprocess

import bagit
import pytest
from cryptography.hazmat.primitives import serialization
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey

from tests.seal import tampering as t
from tests.support import AWKWARD_RUN, LOOSE_RUN, run_folder, seal, trajscope


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(params=["ed25519", "p256"])
def key(request, tmp_path):
    return t.make_key(tmp_path, "signer", "--type", request.param)


@pytest.mark.parametrize("name", ["bundle", "bundle.zip"])
def test_bagit_python_validates_a_bundle_until_it_is_edited(name, tmp_path):
    bundle = seal(tmp_path / name, LOOSE_RUN, AWKWARD_RUN, t.tau_bench_log(tmp_path / "log.json"))
    assert trajscope("sign", bundle, "--key", t.make_key(tmp_path)).code == 0
    if bundle.is_file():
        shutil.unpack_archive(bundle, tmp_path)
    folder = tmp_path / "bundle"
    bagit.Bag(str(folder)).validate()
    t.edit_lines(folder, lambda old: t.edited(old, 6), "refund-0001")
    with pytest.raises(bagit.BagValidationError, match=r"events\.jsonl"):
        bagit.Bag(str(folder)).validate()


def test_an_edit_is_found_in_a_bag_that_bagit_python_made_valid_again(tmp_path):
    key = t.make_key(tmp_path)
    bundle = t.two_runs(tmp_path, "--key", key)
    bagit.Bag(str(bundle)).save(manifests=True)
    assert trajscope("verify", bundle, "--trust", t.public(key)).code == 0
    # Its tag manifest now lists the envelopes, so a countersignature would break the bag.
    assert "tag manifest" in trajscope("sign", bundle, "--key", t.make_key(tmp_path, "second")).err
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    bagit.Bag(str(bundle)).save(manifests=True)
    bagit.Bag(str(bundle)).validate()
    runs = t.verified(bundle)
    assert ([finding["seq"] for finding in t.failures(runs["a"])], runs["b"]["integrity"]) == ([6], "intact")


def test_securesystemslib_verifies_every_envelope(key, tmp_path):
    bundle = t.two_runs(tmp_path, "--key", key)
    known = [SSlibKey.from_crypto(serialization.load_pem_public_key(t.public(key).read_bytes()))]
    statements = [bundle / "data/bundle.json", *sorted(bundle.glob("data/runs/*/seal.json"))]
    for path, statement in zip(t.envelopes(bundle), statements, strict=True):
        envelope = Envelope.from_dict(json.loads(path.read_bytes()))
        assert envelope.verify(known, 1)
        assert (envelope.payload, envelope.payload_type) == (statement.read_bytes(), "application/vnd.in-toto+json")
        t.spoil_signature(path)
        with pytest.raises(VerificationError):
            Envelope.from_dict(json.loads(path.read_bytes())).verify(known, 1)


def test_a_countersignature_by_securesystemslib_counts(key, tmp_path):
    bundle = t.two_runs(tmp_path, "--key", t.make_key(tmp_path, "first"))
    path = bundle / "signatures/bundle.dsse.json"
    envelope = Envelope.from_dict(json.loads(path.read_bytes()))
    envelope.sign(CryptoSigner(serialization.load_pem_private_key(key.read_bytes(), None)))
    path.write_text(json.dumps(envelope.to_dict()))
    assert t.verified(bundle)["a"]["signer"] == "untrusted"
    assert t.verified(bundle, "--trust", t.public(key))["a"]["signer"] == "trusted"


@needs("openssl")
def test_openssl_verifies_a_run_signature(key, tmp_path, request):
    bundle = t.two_runs(tmp_path, "--key", key)
    folder = run_folder(bundle, "a")
    envelope = json.loads((bundle / f"signatures/runs/{folder.name}.dsse.json").read_bytes())
    (tmp_path / "sig.bin").write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    command = {
        "ed25519": "openssl pkeyutl -verify -pubin -inkey signer.pub -rawin -in pae.bin -sigfile sig.bin",
        "p256": "openssl dgst -sha256 -verify signer.pub -signature sig.bin pae.bin",
    }[request.node.callspec.params["key"]]
    statement = (folder / "seal.json").read_bytes()
    for body, is_genuine in ((statement, True), (statement + b" ", False)):
        (tmp_path / "pae.bin").write_bytes(b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(body), body))
        assert (subprocess.run(command.split(), cwd=tmp_path, capture_output=True).returncode == 0) is is_genuine


@needs("ssh-keygen")
@pytest.mark.parametrize("key_type", ["ed25519", "ecdsa"])
def test_a_key_from_ssh_keygen_works_and_shows_the_same_fingerprint(key_type, tmp_path):
    key = tmp_path / "id"
    subprocess.run(["ssh-keygen", "-q", "-t", key_type, "-N", "", "-C", "test", "-f", key], check=True)
    fingerprint = subprocess.run(["ssh-keygen", "-l", "-f", key], capture_output=True, text=True).stdout.split()[1]
    assert fingerprint in trajscope("trust", "add", t.public(key)).out
    assert trajscope("verify", t.two_runs(tmp_path, "--key", key), "--require-signature").code == 0
