"""What someone could do to a bundle folder, written without the code under test."""

import base64
import json
import shutil
from hashlib import sha256
from pathlib import Path

from tests.support import call, reference_events, run_folder, seal, trajscope, write_run

POLICY = b"Refund shipping after five days' delay.\n"
POLICY_SHA256 = sha256(POLICY).hexdigest()


def digest(path):
    return sha256(path.read_bytes()).hexdigest()


def make_key(folder, name="signer", *options):
    assert trajscope("keygen", folder / name, *options).code == 0
    return folder / name


def public(key):
    return key.with_name(key.name + ".pub")


def run_with_artifact(folder, **changes):
    """The reference run, keeping one artifact. It has 18 events."""
    events = [*reference_events(), {"type": "artifact", "name": "policy.txt", "content": {"$artifact": POLICY_SHA256}}]
    write_run(folder, events, **changes)
    (folder / "artifacts").mkdir()
    (folder / "artifacts" / POLICY_SHA256).write_bytes(POLICY)
    return folder


def two_runs(folder, *options):
    """A bundle of the runs `a` and `b`, both admissible."""
    runs = run_with_artifact(folder / "a"), write_run(folder / "b", [*reference_events(), *call("close_ticket")])
    return seal(folder / "bundle", *runs, *options)


def tau_bench_log(path):
    def trial(number, tool):
        request = {"id": "1", "type": "function", "function": {"name": tool, "arguments": '{"order": "1017"}'}}
        messages = [
            {"role": "system", "content": "Refund shipping after five days' delay."},
            {"role": "user", "content": "Order 1017 is late."},
            {"role": "assistant", "content": None, "tool_calls": [request]},
            {"role": "tool", "tool_call_id": "1", "name": tool, "content": "done"},
        ]
        task = {"user_id": "customer-1", "instruction": "Ask about order 1017."}
        return {"task_id": 1, "trial": number, "reward": 1.0 - number, "info": {"task": task}, "traj": messages}

    path.write_text(json.dumps([trial(0, "refund"), trial(1, "escalate")], indent=1))
    return path


def rebag(bundle):
    """Makes the BagIt manifests agree with the payload again."""

    def listing(paths):
        return "".join(f"{digest(path)}  {path.relative_to(bundle).as_posix()}\n" for path in paths).encode()

    (bundle / "manifest-sha256.txt").write_bytes(listing(sorted(filter(Path.is_file, bundle.glob("data/**/*")))))
    tags = [bundle / name for name in ("bag-info.txt", "bagit.txt", "manifest-sha256.txt")]
    (bundle / "tagmanifest-sha256.txt").write_bytes(listing(filter(Path.exists, tags)))


def zipped(bundle):
    return Path(shutil.make_archive(str(bundle), "zip", bundle.parent, bundle.name))


def edit_json(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_bytes(json.dumps(value, indent=2).encode())


def replace(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))


def edit_lines(bundle, change, run_id="a"):
    path = run_folder(bundle, run_id) / "events.jsonl"
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


def edited(lines, seq):
    return [*lines[:seq], lines[seq].replace(b'"type"', b'"note": "x", "type"'), *lines[seq + 1 :]]


def renumbered(lines):
    return [json.dumps(json.loads(line) | {"seq": seq}).encode() + b"\n" for seq, line in enumerate(lines)]


def refresh_digests(statement):
    """Makes a seal.json or bundle.json agree with the files it names."""

    def refresh(value):
        for subject in value["subject"]:
            subject["digest"]["sha256"] = digest(statement.parent / subject["name"])

    edit_json(statement, refresh)


def envelopes(bundle):
    return sorted(bundle.glob("signatures/**/*.dsse.json"))


def spoil_signature(envelope):
    def flip(value):
        signature = bytearray(base64.b64decode(value["signatures"][0]["sig"]))
        signature[-1] ^= 1
        value["signatures"][0]["sig"] = base64.b64encode(signature).decode()

    edit_json(envelope, flip)


def verified(*arguments):
    """The runs of `verify --json`, by id."""
    return {run["id"]: run for run in trajscope("verify", *arguments, "--json").json["runs"]}


def failures(run):
    """What the seal and signature rules object to."""
    return [finding for finding in run["findings"] if finding["result"] == "fail" and not finding["modes"]]


def signed_parts(envelope):
    """Payload, type and first signature as bytes, or None if the file no longer holds them."""
    try:
        value = json.loads(envelope.read_bytes())
        payload, signature = map(base64.urlsafe_b64decode, (value["payload"], value["signatures"][0]["sig"]))
        return payload, value["payloadType"], signature
    except (ValueError, LookupError):
        return None
