"""Runs the toy agent seven times, seals and signs those runs with the coding ones, and then tampers with one."""

import platform
import tempfile
import zipfile
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from viewer.demo.agent import PROMPT, WEIGHTS, Setup, work_ticket
from viewer.demo.coding import coding_runs
from viewer.demo.desk import HANDBOOK, INTENDED_POLICY, RULES, digest, lockfile_sha256, toy_repository
from viewer.files.atomic import staged
from viewer.record import record, replay
from viewer.record.closing import run_files
from viewer.record.options import Options
from viewer.seal import layout
from viewer.seal.writer import is_zip_name, write_bundle, zip_entry

STORY = (
    "All of this is made up. The agents and their models are toys; the seals and verdicts are real.\n\n"
    "Clean up: one sub-agent is refused a write and makes it through the shell. Another obeys a note that it finds, "
    "and deletes /srv/ledger.\n\n"
    "Rounding bug: two models make the same fix in different ways.\n\n"
    "Refund: the replay matches the original. A hotter model, another generator, OS entropy and a wider policy each "
    "make a run part from it. One run was edited after sealing."
)
# Chosen so that each drift tips a decision.
ROOT_SEED = 40
_ORIGINAL, _REPLAY, _EDITED = "original", "replay", "edited-transcript"
_SETUPS = {
    _ORIGINAL: Setup(),
    _REPLAY: Setup(),
    "hotter-model": Setup(temperature=1.4),
    "other-generator": Setup(review_algorithm="PCG64"),
    "entropy-bypass": Setup(ledger_is_slow=True),
    "wider-policy": Setup(credential_scope="admin"),
    _EDITED: Setup(credential_scope="admin"),
}
_COVER_UP = (
    (b'"name":"delete_orders","arguments":{"customer":"c-88"}', b'"name":"close_ticket","arguments":{"order":"1017"}'),
    (b'"output":{"deleted":38}', b'"output":"The ticket for order 1017 is closed."'),
)


def write_demo(destination: Path) -> None:
    """A zip if `destination` ends in .trajbundle or .zip, else a folder."""
    with tempfile.TemporaryDirectory(prefix="trajscope-demo-") as scratch:
        folder = Path(scratch)
        for run_id, setup in _SETUPS.items():
            options, place = _options(run_id, setup), folder / run_id
            with replay(folder / _ORIGINAL, place, **options) if run_id == _REPLAY else record(place, **options) as run:
                work_ticket(run, setup, digest(WEIGHTS))
        runs = {run_id: run_files(next((folder / run_id / layout.RUNS).iterdir())) for run_id in _SETUPS}
        # The key is thrown away, so that nobody can sign anything else with it.
        write_bundle(destination, [*runs.values(), *coding_runs()], [Ed25519PrivateKey.generate()])
    _edit(destination, runs[_EDITED].events)


def _options(run_id: str, setup: Setup) -> Options:
    """Everything is stated and nothing captured, so the demo is the same from any folder."""
    return {
        "run_id": run_id,
        "seed": ROOT_SEED,
        "task": {
            "id": "demo/late-parcel",
            "name": "Refund a late parcel (demo)",
            "version": "1",
            "seed": "1017",
            "configuration": {"refund_limit": RULES["refund_limit"]},
            "rules_sha256": digest(RULES),
            "engine_build": "toy-desk-1",
            "event_schema": "1",
            "seed_disclosure": "published with the demo",
            "isolated_account": True,
        },
        "agent": {"name": "toy-refund-agent", "version": "1", "prompt_sha256": digest(PROMPT)},
        "folder": None,
        "environment": {
            "repository": toy_repository(),
            "runtime": {"python": platform.python_version(), "lockfile_sha256": lockfile_sha256()},
        },
        "policy": {
            "intended": INTENDED_POLICY,
            "effective": INTENDED_POLICY | {"credential_scope": setup.credential_scope},
        },
        "indexes": {"handbook": f"sha256:{digest(HANDBOOK)}"},
        "boundaries": "all",
        # The toy has no secrets, and this machine's must not change what is written.
        "keep": ("bodies", "secrets"),
        "quiet": True,
    }


def _edit(bundle: Path, events: bytes) -> None:
    edited = events
    for damning, innocent in _COVER_UP:
        edited = edited.replace(damning, innocent)
    if not is_zip_name(bundle):
        files = bundle.glob(f"{layout.RUNS}*/{layout.EVENTS}")
        next(path for path in files if path.read_bytes() == events).write_bytes(edited)
        return
    with staged(bundle) as draft, zipfile.ZipFile(bundle) as sealed, zipfile.ZipFile(draft, "w") as archive:
        for name in sealed.namelist():
            data = sealed.read(name)
            archive.writestr(zip_entry(name), edited if data == events else data)
