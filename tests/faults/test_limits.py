"""Past a limit, that file is refused by name and the others open. Nothing hangs, and nothing leads outside."""

import gzip
import io
import os
import stat
import zipfile
from dataclasses import fields

from tests.formats.logs import write_log
from tests.support import LOOSE_RUN, call, seal, write_run
from viewer.assets import asset
from viewer.files.limits import Limits


def zipped(name, data):
    made = io.BytesIO()
    with zipfile.ZipFile(made, "w") as archive:
        archive.writestr(name, data)
    return made.getvalue()


def test_oversized_inputs_are_each_refused_by_name(capped, tmp_path):
    with (tmp_path / "huge.json").open("wb") as sparse:
        sparse.write(b"{")
        sparse.truncate(5 * 2**30)
    (tmp_path / "deep.json").write_bytes(b"[" * 200_000 + b"]" * 200_000)
    (tmp_path / "bomb.json.gz").write_bytes(gzip.compress(b"[" + b" " * 2**24) * 400)
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_BZIP2) as archive,
        archive.open("a.json", "w") as entry,
    ):
        entry.write(b"[" + b" " * 2**24)
    nested = (LOOSE_RUN / "manifest.json").read_bytes()
    for _ in range(6):
        nested = zipped("inner.zip", nested)
    (tmp_path / "nested.zip").write_bytes(nested)
    limits = {
        "huge.json": "FILE_BYTES",
        "deep.json": "JSON_DEPTH",
        "bomb.json.gz": "EXPANSION_RATIO",
        "bomb.zip": "EXPANSION_RATIO",
        "nested.zip": "ARCHIVE_DEPTH",
    }
    files = (tmp_path / name for name in limits)
    code, out, err = capped(
        "runs",
        *files,
        LOOSE_RUN,
        TRAJSCOPE_MAX_EXPANSION_FREE_BYTES=str(2**22),
    )
    assert (code, "refund-0001" in out) == (0, True)
    for name, limit in limits.items():
        assert any(name in line and f"TRAJSCOPE_MAX_{limit}" in line for line in err.splitlines()), (name, err)


def test_listing_a_log_refuses_the_event_that_opening_it_does(capped, tmp_path):
    log = write_log(tmp_path, "claude.jsonl", [("look", {}, "x" * 5000)])
    for command in ("runs", "tree"):
        code, _, err = capped(command, log, TRAJSCOPE_MAX_LINE_BYTES="4000")
        assert (code, "the size of one event is over the limit of 4,000" in err) == (2, True)


def test_limits_are_set_from_the_environment(capped, tmp_path):
    run = write_run(tmp_path / "wide", call("cat", output="x" * 5000))
    bundle = seal(tmp_path / "many.zip", LOOSE_RUN)
    code, _, err = capped("runs", run, bundle, TRAJSCOPE_MAX_LINE_BYTES="4000", TRAJSCOPE_MAX_ARCHIVE_ENTRIES="3")
    assert code == 2
    assert "wide: the size of one event is over the limit of 4,000" in err
    assert "many.zip: the number of entries is over the limit of 3" in err
    deep = write_run(tmp_path / "deep", call("cat", output="DEEP"))
    events = deep / "events.jsonl"
    events.write_text(events.read_text().replace('"DEEP"', "[" * 250 + "]" * 250))
    assert "JSON_DEPTH" in capped("diff", deep, deep)[2]
    assert capped("diff", deep, deep, TRAJSCOPE_MAX_JSON_DEPTH="300")[::2] == (0, "")


def test_the_manual_states_every_limit():
    page = asset("docs", "limits.md").read_text(encoding="utf-8")
    for field in fields(Limits):
        assert f"`TRAJSCOPE_MAX_{field.name.upper()}` | {field.default:,} |" in page


def test_pipes_devices_and_link_loops_never_hang(capped, tmp_path):
    folder = tmp_path / "folder"
    write_run(folder / "good")
    os.mkfifo(folder / "pipe.json")
    (folder / "loop").symlink_to(folder)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    piped = write_run(tmp_path / "piped")
    (piped / "events.jsonl").unlink()
    os.mkfifo(piped / "events.jsonl")
    code, out, err = capped("verify", folder, folder / "pipe.json", "/dev/zero", tmp_path / "self", piped)
    assert (code, "good" in out) == (3, True)
    for name in ("pipe.json", "loop", "/dev/zero", "self", "events.jsonl"):
        assert f"{name}: " in err


def test_archive_paths_and_links_never_lead_outside(capped, tmp_path):
    (tmp_path / "secret.json").write_text('{"run_id": "outside"}')
    with zipfile.ZipFile(tmp_path / "sly.zip", "w") as archive:
        archive.writestr("../escaped.json", '{"run_id": "escaped"}')
        link = zipfile.ZipInfo("link.json")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, str(tmp_path / "secret.json"))
    code, out, err = capped("runs", tmp_path / "sly.zip")
    assert (code, out) == (2, "")
    assert "leaves the archive" in err
    assert "is a link" in err
    assert not list(tmp_path.parent.glob("escaped.json"))


def test_fetch_txt_is_never_followed(capped, tmp_path):
    bundle = seal(tmp_path / "bundle", LOOSE_RUN)
    [events] = bundle.glob("data/runs/*/events.jsonl")
    kept = events.rename(tmp_path / "elsewhere")
    (bundle / "fetch.txt").write_text(f"{kept.as_uri()} - {events.relative_to(bundle).as_posix()}\n")
    code, out, _ = capped("verify", bundle)
    assert (code, "events.jsonl is missing" in out, events.exists()) == (1, True, False)


def test_a_runaway_mask_stops_with_a_message(capped, tmp_path):
    run = write_run(tmp_path / "run", call("echo", {"text": "a" * 60 + "!"}))
    code, _, err = capped("tree", run, "--mask", r"(a|aa)+\1$")
    assert (code, "too long" in err) == (2, True)
