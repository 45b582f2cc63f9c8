import json

import pytest

from viewer.files.splitting import as_utf8, split_values

VALUES = [{"text": "é 日本 😀"}, {"n": 2}]
TEXT = "".join(json.dumps(value, ensure_ascii=False) + "\r\n" for value in VALUES)


@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n"], ids=["plain", "marked", "blank line"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_reads_the_same(codec, start):
    split = split_values((start + TEXT).encode(codec))
    assert ([found.value for found in split.intact], split.lost, split.doubts) == (VALUES, [], {})


def test_utf16_cut_within_a_character_keeps_the_lines_before():
    split = split_values(TEXT.encode("utf-16")[:-9])
    assert ([found.value for found in split.intact], [damage.line for damage in split.lost]) == (VALUES[:1], [2])


def test_another_encoding_is_reported_and_not_guessed_at():
    split = split_values('{"n": 1}\n{"text": "é"}\n'.encode("cp1252"))
    assert [(line, "not valid UTF-8" in message) for line, message in split.ambiguous] == [(2, True)]


@pytest.mark.parametrize("data", [bytes(64), bytes(64) + TEXT.encode(), bytes(2) + TEXT.encode()])
def test_the_nul_bytes_of_a_crash_are_not_taken_for_utf32(data):
    assert as_utf8(data) == data
