"""Keys, signatures and trust, through the command line."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from tests.seal import tampering as t
from tests.support import run_folder, seal, trajscope, write_run

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes and terminals")


@pytest.fixture
def key(tmp_path):
    return t.make_key(tmp_path)


@pytest.fixture
def signed(tmp_path, key):
    return t.two_runs(tmp_path, "--key", key)


def signers(*arguments):
    return {name: run["signer"] for name, run in t.verified(*arguments).items()}


def both(signer):
    return {"a": signer, "b": signer}


@pytest.mark.parametrize("key_type", ["ed25519", "p256"])
@pytest.mark.parametrize("name", ["bundle", "bundle.trajbundle"])
def test_signing_and_countersigning_keep_the_fingerprint(key_type, name, tmp_path):
    first, second, stranger = (t.make_key(tmp_path, who, "--type", key_type) for who in ("first", "second", "stranger"))
    bundle = seal(tmp_path / name, write_run(tmp_path / "a"))
    fingerprint = t.verified(bundle)["a"]["bundle_fingerprint"]
    for key in (first, second, first):
        outcome = trajscope("sign", bundle, "--key", key)
        assert (outcome.code, fingerprint in outcome.out) == (0, True)
    for key in (first, second):
        run = t.verified(bundle, "--trust", t.public(key), "--expect", fingerprint)["a"]
        results = sorted(found["result"] for found in run["findings"] if found["rule"] == "signature.valid")
        assert (run["signer"], run["verdict"], results) == ("trusted", "admissible", ["pass", "warn"])
    run = t.verified(bundle, "--trust", t.public(stranger))["a"]
    assert (run["signer"], run["verdict"]) == ("untrusted", "rejected")


@posix_only
def test_a_private_key_is_for_its_owner_only(key, tmp_path):
    assert key.stat().st_mode & 0o777 == 0o600
    key.chmod(0o644)
    assert "chmod 600" in trajscope("seal", write_run(tmp_path / "a"), "-o", tmp_path / "out", "--key", key).err


def test_a_key_is_never_replaced(key):
    before = key.read_bytes()
    assert (trajscope("keygen", key).code, key.read_bytes()) == (2, before)


@pytest.mark.parametrize("make", [ed25519.Ed25519PrivateKey.generate, lambda: ec.generate_private_key(ec.SECP256R1())])
@pytest.mark.parametrize("passphrase", [None, "sésame"])
def test_openssh_keys_sign_and_are_trusted(make, passphrase, tmp_path, monkeypatch):
    private, form = make(), serialization.PrivateFormat.OpenSSH
    protection = serialization.NoEncryption()
    if passphrase:
        protection = form.encryption_builder().kdf_rounds(1).build(passphrase.encode())
        monkeypatch.setenv("TRAJSCOPE_PASSPHRASE", passphrase)
    key = tmp_path / "id"
    key.write_bytes(private.private_bytes(serialization.Encoding.PEM, form, protection))
    line = private.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    t.public(key).write_bytes(line + b" auditor@example.org\n")
    assert signers(t.two_runs(tmp_path, "--key", key), "--trust", t.public(key)) == both("trusted")


def test_a_passphrase_comes_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAJSCOPE_PASSPHRASE", "right")
    key, bundle = t.make_key(tmp_path), t.two_runs(tmp_path)
    assert b"ENCRYPTED" in key.read_bytes()
    for passphrase, cause in (("", "needs its passphrase"), ("wrong", "passphrase is wrong")):
        outcome = trajscope("sign", bundle, "--key", key, env={"TRAJSCOPE_PASSPHRASE": passphrase})
        assert (outcome.code, cause in outcome.err) == (2, True)
    assert signers(bundle) == both("unsigned")
    assert trajscope("sign", bundle, "--key", key).code == 0


@posix_only
def test_a_passphrase_is_asked_for_at_a_terminal(tmp_path):
    key, bundle = tmp_path / "key", t.two_runs(tmp_path)
    assert trajscope("keygen", key, "--passphrase", input="right\nright\n").code == 0
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-m", "viewer", "sign", bundle, "--key", key]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, start_new_session=True) as process:
        # Turning echo off discards what was typed before, so the answer is repeated until it is taken.
        for _ in range(300):
            os.write(keyboard, b"right\n")
            with suppress(subprocess.TimeoutExpired):
                assert b"Passphrase" in process.communicate(timeout=0.2)[1]
                break
        process.kill()
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, signers(bundle, "--trust", t.public(key))) == (0, both("trusted"))


def test_the_wrong_kind_of_key_is_refused_with_the_cause(key, signed, tmp_path):
    other_curve = tmp_path / "p384"
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    other_curve.write_bytes(ec.generate_private_key(ec.SECP384R1()).private_bytes(*pem))
    for arguments, cause in (
        (("sign", signed, "--key", t.public(key)), "not a private key"),
        (("sign", signed, "--key", other_curve), "only Ed25519 and P-256"),
        (("sign", signed, "--key", tmp_path / "absent"), "no such file"),
        (("trust", "add", key), "this is a private key"),
        (("verify", signed, "--trust", signed / "bagit.txt"), "not a public key"),
        (("sign", tmp_path / "a", "--key", key), "seal it first"),
    ):
        outcome = trajscope(*arguments)
        assert (outcome.code, cause in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize("by", ["name", "fingerprint", "file"])
def test_trust_is_added_listed_and_removed(by, key, signed):
    assert signers(signed) == both("untrusted")
    assert trajscope("trust", "add", t.public(key), "--name", "release team").code == 0
    (entry,) = trajscope("trust", "list", "--json").json["keys"]
    assert entry["fingerprint"] in trajscope("trust", "list").out
    assert trajscope("verify", signed, "--require-signature").code == 0
    assert "trusted key release team" in trajscope("verify", f"{signed}#a").out
    assert trajscope("trust", "remove", entry.get(by, t.public(key))).code == 0
    assert trajscope("verify", signed, "--require-signature").code == 1
    assert trajscope("trust", "remove", "release team").code == 2


@pytest.mark.parametrize("content", ["{", '{"format": "trajscope.trust/2", "keys": []}', '{"keys": 1}'])
def test_an_unreadable_trust_store_is_reported_and_left_alone(content, key, signed, own_settings):
    (own_settings / "trust.json").write_text(content)
    for outcome in (trajscope("verify", signed), trajscope("trust", "add", t.public(key))):
        assert (outcome.code, "trust.json" in outcome.err) == (2, True)
    assert (own_settings / "trust.json").read_text() == content


STRIPPINGS = {
    "envelopes-deleted": lambda path: path.unlink(),
    "signatures-emptied": lambda path: t.edit_json(path, lambda value: value.update(signatures=[])),
    "only-key-id-left": lambda path: t.edit_json(path, lambda value: value["signatures"][0].update(sig="")),
}


@pytest.mark.parametrize("how", STRIPPINGS)
def test_a_stripped_bundle_is_unsigned_although_it_names_a_trusted_key(how, key, signed):
    trajscope("trust", "add", t.public(key))
    for envelope in t.envelopes(signed):
        STRIPPINGS[how](envelope)
    assert list(signed.glob("signatures/keys/*.pem"))
    assert signers(signed) == both("unsigned")
    assert "Admissible · unsigned, self-consistent only" in trajscope("verify", signed).out
    assert trajscope("verify", signed, "--require-signature").code == 1


def test_a_removed_run_cannot_be_hidden_by_dropping_the_signature_over_the_bundle(key, signed):
    folder = run_folder(signed, "b")

    def forget(value):
        del value["predicate"]["runs"][folder.name]
        value["subject"] = [subject for subject in value["subject"] if folder.name not in subject["name"]]

    shutil.rmtree(folder)
    t.edit_json(signed / "data/bundle.json", forget)
    t.rebag(signed)
    for name in (f"runs/{folder.name}", "bundle"):
        (signed / f"signatures/{name}.dsse.json").unlink()
        assert signers(signed, "--trust", t.public(key)) == {"a": "invalid"}


def test_a_forger_cannot_borrow_the_id_of_a_trusted_key(key, tmp_path):
    forged = t.two_runs(tmp_path, "--key", t.make_key(tmp_path, "forger"))
    genuine = seal(tmp_path / "genuine", tmp_path / "a", "--key", key)
    key_id = json.loads(t.envelopes(genuine)[0].read_bytes())["signatures"][0]["keyid"]
    for envelope in t.envelopes(forged):
        t.edit_json(envelope, lambda value: value["signatures"][0].update(keyid=key_id))
    next(forged.glob("signatures/keys/*")).rename(forged / f"signatures/keys/{key_id}.pem")
    assert signers(forged, "--trust", t.public(key)) == both("untrusted")
    shutil.rmtree(forged / "signatures/keys")
    assert signers(forged, "--trust", t.public(key)) == both("invalid")


def test_signatures_from_another_bundle_are_invalid(key, tmp_path):
    bundle = t.two_runs(tmp_path)
    shutil.copytree(seal(tmp_path / "other", tmp_path / "a", "--key", key) / "signatures", bundle / "signatures")
    assert signers(bundle, "--trust", t.public(key)) == both("invalid")


def test_a_spoiled_signature_of_one_run_leaves_the_other_trusted(key, signed):
    t.spoil_signature(signed / f"signatures/runs/{run_folder(signed, 'a').name}.dsse.json")
    assert signers(signed, "--trust", t.public(key)) == {"a": "invalid", "b": "trusted"}


@pytest.mark.parametrize(
    "tamper",
    [
        lambda bundle: t.edit_lines(bundle, lambda old: old[1:]),
        lambda bundle: t.spoil_signature(t.envelopes(bundle)[0]),
    ],
    ids=["event", "signature"],
)
def test_a_broken_bundle_is_neither_signed_nor_sealed_again(tamper, signed, tmp_path):
    tamper(signed)
    second, before = t.make_key(tmp_path, "second"), list(map(t.digest, t.envelopes(signed)))
    for outcome in (trajscope("sign", signed, "--key", second), trajscope("seal", signed, "-o", tmp_path / "again")):
        assert (outcome.code, "broken" in outcome.err) == (2, True)
    assert list(map(t.digest, t.envelopes(signed))) == before
    assert not (tmp_path / "again").exists()
