"""What is read back is what was opened."""

import zlib

import pytest

from tests.support import call, write_run
from viewer.case.evidence import Evidence
from viewer.errors import TrajscopeError
from viewer.store.events import read_all, read_events

# The CRC-32 polynomial: adding it anywhere leaves that checksum as it was.
SAME_CRC = bytes.fromhex("410671db01")


@pytest.fixture(params=[3, 60], ids=["one block", "many"])
def opened(request, tmp_path):
    events = [event for step in range(request.param) for event in call("read", {}, f"{step:04}" + "x" * 7001)]
    folder = write_run(tmp_path / "run", events)
    with Evidence() as evidence:
        yield evidence.open_one(str(folder)).transcript, folder / "events.jsonl"


def test_events_come_back_in_any_order_and_across_blocks(opened):
    transcript, file = opened
    results = range(len(transcript) - 1, 0, -2)
    assert [event["output"] for event in read_events(transcript, results)] == [
        f"{position // 2:04}" + "x" * 7001 for position in results
    ]
    assert read_all(transcript) == file.read_bytes()


def test_an_edit_made_to_keep_a_checksum_is_flagged(opened):
    transcript, file = opened
    data = file.read_bytes()
    forged = data[:-100] + bytes(a ^ b for a, b in zip(data[-100:-95], SAME_CRC, strict=True)) + data[-95:]
    assert zlib.crc32(forged) == zlib.crc32(data)
    file.write_bytes(forged)
    with pytest.raises(TrajscopeError, match="changed on disk"):
        read_events(transcript, [len(transcript) - 1])


def test_a_file_that_was_cut_is_flagged_and_one_that_grew_still_reads(opened):
    transcript, file = opened
    data = file.read_bytes()
    file.write_bytes(data + b'{"type": "clock"}\n')
    assert read_all(transcript) == data
    file.write_bytes(data[:-1])
    with pytest.raises(TrajscopeError, match="changed on disk"):
        read_events(transcript, [len(transcript) - 1])
