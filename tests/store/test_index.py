"""The quick paths must give exactly what the careful ones do."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from tests.support import AWKWARD_RUN, LOOSE_RUN
from viewer.files.jsontext import canonical, comparable
from viewer.store.digests import Digester
from viewer.store.index import index_events

NUMBERS = st.sampled_from([0, 1, 1.0, -0.0, 0.7, 10**16, 1e16, 10**22, 1e22, 2**127, 2**127 + 1, 1e-7, True])
ATOMS = NUMBERS | st.sampled_from([None, float("nan"), float("inf"), "", "1.0,", "null", "\ud800", "é", "1e+5"])
VALUES = st.recursive(
    ATOMS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=3
)
EVENTS = (
    st.fixed_dictionaries(
        {
            "type": st.sampled_from(["action", "observation", "message", "clock", "custom"]),
            "name": st.sampled_from("xy"),
        },
        optional={
            "id": st.sampled_from("cd"),
            "batch": st.just("b"),
            "origin": st.just({"line": 1}),
            "arguments": VALUES,
        },
    )
    | st.fixed_dictionaries(
        {"type": st.just("message"), "role": st.sampled_from(["agent", "assistant", "user"]), "text": VALUES}
    )
    | st.fixed_dictionaries({"type": st.just("observation"), "output": VALUES})
)


class NoShortCuts(Digester):
    is_literal = False


def careful(data):
    # A blank last line is enough to send a transcript down the careful path.
    return index_events(data + b"\n", digester=NoShortCuts())


def assert_same(data):
    quick, slow = index_events(data), careful(data)
    slow.transcript.size -= 1
    assert quick == slow


@given(VALUES, VALUES)
@example([1.0], [1])
@example(1e16, 10**16)
@example([1e22], [10**22])
@example([None], [float("nan")])
@example({"a": 1.0, "b": None, "c": "é null"}, {"a": 1, "b": None, "c": "é null"})
@example(2**127, 2**127 + 1)
@example({"a": 1.0, "b": "\ud800"}, {"b": "\ud800", "a": 1})
def test_comparable_agrees_with_canonical(a, b):
    assert (comparable(a) == comparable(b)) == (canonical(a) == canonical(b))


@given(st.lists(EVENTS, max_size=8))
def test_any_transcript_indexes_the_same_both_ways(events):
    assert_same("".join(json.dumps({"seq": seq} | event) + "\n" for seq, event in enumerate(events)).encode())


def test_the_reference_runs_index_the_same_both_ways():
    for run in (LOOSE_RUN, AWKWARD_RUN):
        assert_same((run / "events.jsonl").read_bytes())
