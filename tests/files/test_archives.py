import bz2
import gzip
import io
import lzma
import struct
import sys
import tarfile
import zipfile
import zlib

import pytest

from tests.formats import logs
from tests.formats.logs import only_run, opened, write
from tests.support import LOOSE_RUN, seal, trajscope
from viewer.errors import TrajscopeError
from viewer.files.archives import Archive
from viewer.files.limits import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODECS = {"gz": gzip.compress, "zst": zstd.compress, "bz2": bz2.compress, "xz": lzma.compress}
ROLLOUT = logs.as_lines(logs.codex())
TOOLS = ["find_order", "refund"]


class Pipe(io.BytesIO):
    """Makes zipfile write each entry's sizes after it, as it does when streaming."""

    def seek(self, *_):
        raise OSError


def zipped(files, method=zipfile.ZIP_DEFLATED, target=io.BytesIO):
    with zipfile.ZipFile(buffer := target(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data or b"")
            if data is None:
                entry.type, entry.linkname = tarfile.SYMTYPE, "elsewhere"
            archive.addfile(entry, io.BytesIO(data or b""))
    return buffer.getvalue()


def files_of(folder, prefix=""):
    return {
        prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_files_and_tars_open(tmp_path, codec):
    write(tmp_path / f"rollout.jsonl.{codec}", CODECS[codec](ROLLOUT))
    write(tmp_path / f"logs.tar.{codec}", CODECS[codec](tarred({"./a/b.zip": zipped({"rollout.jsonl": ROLLOUT})})))
    for path in tmp_path.iterdir():
        run, _, problems = only_run(path)
        assert (run.label, run.tools, problems) == ("rollout", TOOLS, [])


def test_a_bundle_packed_again_is_still_intact(tmp_path):
    files = files_of(seal(tmp_path / "bundle", LOOSE_RUN), "extra level/bündel/")
    files |= {"__MACOSX/extra level/._bündel": b"\0", "extra level/bündel/.DS_Store": b"\0"}
    for name, data in (("a.ZIP", zipped(files)), ("a.tgz", gzip.compress(tarred(files)))):
        outcome = trajscope("verify", write(tmp_path / name, data), "--json")
        assert (outcome.code, outcome.json["problems"]) == (0, [])


def test_a_seal_broken_only_by_converted_line_ends_says_so(tmp_path):
    (events,) = seal(tmp_path / "bundle", LOOSE_RUN).glob("data/runs/*/events.jsonl")
    events.write_bytes(events.read_bytes().replace(b"\n", b"\r\n"))
    run, _, (problem,) = only_run(tmp_path / "bundle")
    assert (run.integrity, "line ends" in problem.message) == ("broken", True)


def test_a_zstd_entry_of_several_frames(tmp_path):
    data = bytearray(zipped({"r.jsonl": zstd.compress(ROLLOUT[:99]) + zstd.compress(ROLLOUT[99:])}, zipfile.ZIP_STORED))
    for method_at in (8, data.index(b"PK\x01\x02") + 10):
        struct.pack_into("<H", data, method_at, 93)
        struct.pack_into("<I", data, method_at + 6, zlib.crc32(ROLLOUT))
        struct.pack_into("<I", data, method_at + 14, len(ROLLOUT))
    assert only_run(write(tmp_path / "a.zip", bytes(data)))[0].tools == TOOLS


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("target", [io.BytesIO, Pipe])
def test_a_zip_without_its_directory_gives_what_it_still_holds(tmp_path, method, target):
    data = zipped({"a.jsonl": ROLLOUT, "b.jsonl": logs.as_lines(logs.claude_code(sessionId="other"))}, method, target)
    directory = data.index(b"PK\x01\x02")
    for end, gaps in ((directory, [False, False]), (directory - 30, [False, True])):
        runs, problems = opened(write(tmp_path / "a.zip", data[:end]))
        assert [run.tools for run, _ in runs] == [TOOLS, TOOLS]
        assert [events[-1]["type"] == "gap" for _, events in runs] == gaps
        assert "lost its directory" in problems[0].message


def test_a_cut_zip_is_not_taken_for_the_zip_inside_it(tmp_path):
    data = zipped(
        {"a.jsonl": logs.as_lines(logs.openhands()), "b.zip": zipped({"b.jsonl": ROLLOUT})}, zipfile.ZIP_STORED
    )
    runs, problems = opened(write(tmp_path / "a.zip", data[:-30]))
    assert ([run.format for run, _ in runs], len(problems)) == (["openhands", "codex"], 1)


def test_a_cut_bundle_never_verifies(tmp_path):
    data = seal(tmp_path / "whole.zip", LOOSE_RUN).read_bytes()
    for end in (len(data) - 10, len(data) // 2):
        assert trajscope("verify", write(tmp_path / "cut.zip", data[:end])).code in (1, 2, 3)


def test_a_transcript_cut_between_lines_by_its_archive_is_a_gap(tmp_path):
    events = (LOOSE_RUN / "events.jsonl").read_bytes()
    data = tarred({"manifest.json": (LOOSE_RUN / "manifest.json").read_bytes(), "events.jsonl": events})
    run, read, problems = only_run(write(tmp_path / "a.tar", data[: data.index(b'{"seq": 16')]))
    assert (run.step_count, read[-1]["type"], "cut off" in problems[0].message) == (4, "gap", True)


def test_links_and_paths_that_leave_a_tar_are_not_read(tmp_path):
    data = tarred({"../out.jsonl": logs.as_lines(logs.openhands()), "link.jsonl": None, "in.jsonl": ROLLOUT})
    run, _, problems = only_run(write(tmp_path / "a.tar", data))
    assert run.format == "codex"
    assert [problem.message.partition(",")[0] for problem in problems] == [
        "has a path that leaves the archive",
        "is a link",
    ]


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress, lambda data: zipped({"a.json": data})[:-30]])
def test_unpacking_stops_at_the_size_limit(tmp_path, monkeypatch, pack):
    monkeypatch.setenv("TRAJSCOPE_MAX_FILE_BYTES", "500000")
    limits.cache_clear()
    try:
        outcome = trajscope("runs", write(tmp_path / "a.json", pack(b"[" + b" " * 2_000_000)))
    finally:
        limits.cache_clear()
    assert (outcome.code, "TRAJSCOPE_MAX_FILE_BYTES" in outcome.err) == (2, True)


def test_an_archive_that_cannot_be_opened_closes_its_unpacked_copy(monkeypatch):
    copy = io.BytesIO()
    monkeypatch.setattr("tempfile.SpooledTemporaryFile", lambda _: copy)
    with pytest.raises(TrajscopeError, match="is not an archive"):
        Archive(io.BytesIO(gzip.compress(b"plain text")))
    assert copy.closed
