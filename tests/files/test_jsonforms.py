"""Content hashes and sealed events are made of these bytes, so they must stay those of the standard library."""

import json
from collections import OrderedDict
from dataclasses import dataclass
from datetime import date

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from viewer.files.jsonforms import canonical, dump_line, dump_pretty, normal_numbers

TEXT = st.text(st.characters() | st.sampled_from('\ud800\x7f\x1f"\\é😀'), max_size=6)
ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.floats(1e-12, 1e-3) | TEXT
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner), max_leaves=5)
FLOATS = [sign * digits * 10.0**power for sign in (1, -1) for digits in (1, 1.5, 9.999) for power in range(-30, 30)]


def assert_standard(value):
    line = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert dump_line(value) == line.encode("utf-8", "backslashreplace")
    assert dump_pretty(value) == (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode(
        "utf-8", "backslashreplace"
    )
    assert canonical(value) == json.dumps(normal_numbers(value), sort_keys=True, separators=(",", ":")).encode()


@given(VALUES)
@example({"\uffff": 1, "😀": 2, "z": 'é"é\\é\né\x7f'})
@example([None, float("nan"), float("-inf"), -0.0, 2**64, -(2**63) - 1])
@example([[], {}, [[{}]], {"a": []}])
@example({2: (1.0, None), 1: "null"})
@example(["1.0,", 1.0, "\\", -0.0, '"2.0]', -10.0, '\\"', {"3.0}": 0.0}, "-0.0,", 1.05])
def test_any_value_is_written_as_the_standard_library_writes_it(value):
    assert_standard(value)


def test_floats_of_every_size_keep_their_spelling_wherever_they_stand():
    for number in FLOATS:
        for value in (number, [number], [number, 1], {"a": number}):
            assert_standard(value)


def test_a_reordered_mapping_keeps_its_order():
    moved = OrderedDict(a=1, b=2)
    moved.move_to_end("a")
    assert_standard(moved)


@dataclass
class Point:
    x: int = 0


@pytest.mark.parametrize("value", [Point(), date(2026, 1, 1)])
def test_what_is_not_json_is_not_guessed_at(value):
    with pytest.raises(TypeError):
        dump_line([value])
