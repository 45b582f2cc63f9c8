"""The manual's page on bundles can be followed: its commands work, and its description is enough to write one."""

import json
import os
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from tests.seal import tampering as t
from tests.support import LOOSE_RUN, seal
from viewer.assets import asset


def example(language):
    page = asset("docs", "bundle-format.md").read_text(encoding="utf-8")
    (text,) = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    return text


@pytest.mark.skipif(not all(map(shutil.which, ("jq", "openssl", "sha256sum"))), reason="needs jq and openssl")
def test_the_commands_accept_a_bundle_and_refuse_a_forged_one(tmp_path):
    key = t.make_key(tmp_path)
    bundle = seal(
        tmp_path / "bundle", t.run_with_artifact(tmp_path / "a"), t.tau_bench_log(tmp_path / "log"), "--key", key
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"BUNDLE": str(bundle), "KEY": str(t.public(key)), "PATH": path}

    def succeeds(*command):
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True).returncode == 0

    shell, python = ("sh", "-ec", example("sh")), (sys.executable, "-c", example("python"))
    assert (succeeds(*shell), succeeds(*python)) == (True, True)
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    t.rebag(bundle)
    assert not succeeds(*shell)
    t.refresh_digests(t.run_folder(bundle, "a") / "seal.json")
    t.refresh_digests(bundle / "data/bundle.json")
    t.rebag(bundle)
    assert (succeeds(*shell), succeeds(*python)) == (False, False)


def root_of(leaves):
    if len(leaves) == 1:
        return leaves[0]
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\x01" + root_of(leaves[:split]) + root_of(leaves[split:])).digest()


def statement(kind, files, **predicate):
    subjects = [{"name": name, "digest": {"sha256": sha256(data).hexdigest()}} for name, data in files.items()]
    head = {"_type": "https://in-toto.io/Statement/v1", "predicateType": f"urn:trajscope:{kind}-seal:v1"}
    return json.dumps(head | {"subject": subjects, "predicate": predicate}).encode()


def test_a_bundle_written_from_the_description_is_admissible(tmp_path):
    files = {name: (LOOSE_RUN / name).read_bytes() for name in ("manifest.json", "events.jsonl")}
    leaves = [sha256(b"\x00" + line).digest() for line in files["events.jsonl"].split(b"\n")[:-1]]
    files["events.leaves"] = b"".join(leaf.hex().encode() + b"\n" for leaf in leaves)
    run_seal = statement("run", files, run_id="refund-0001", event_count=17, merkle_root=root_of(leaves).hex())
    folder = sha256(run_seal).hexdigest()[:32]
    (tmp_path / "data/runs" / folder).mkdir(parents=True)
    for name, data in (files | {"seal.json": run_seal}).items():
        (tmp_path / "data/runs" / folder / name).write_bytes(data)
    whole = statement("bundle", {f"runs/{folder}/seal.json": run_seal}, runs={folder: "refund-0001"}, sources=[])
    (tmp_path / "data/bundle.json").write_bytes(whole)
    (tmp_path / "bagit.txt").write_bytes(b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n")
    t.rebag(tmp_path)
    assert t.verified(tmp_path, "--expect", sha256(whole).hexdigest())["refund-0001"]["verdict"] == "admissible"
