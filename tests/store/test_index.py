"""The quick paths must give exactly what the careful ones do."""

import json
from collections import OrderedDict
from functools import reduce
from hashlib import sha256
from unittest import mock

from hypothesis import example, given
from hypothesis import strategies as st

from tests.support import AWKWARD_RUN, LOOSE_RUN, call
from viewer.files.jsonforms import canonical, comparable, dump_line
from viewer.store.digests import Digester
from viewer.store.index import index_drafted, index_events
from viewer.store.outline import Outline

NUMBERS = st.sampled_from([0, 1, 1.0, -0.0, 0.7, 10**16, 1e16, 10**22, 1e22, 2**127, 2**127 + 1, 1e-7, True])
ATOMS = NUMBERS | st.sampled_from([None, float("nan"), float("inf"), "", "1.0,", "null", "\ud800", "é", "1e+5"])
VALUES = st.recursive(
    ATOMS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=3
)
FIELDS = {
    "id": st.sampled_from(["c", "d", 1, 1.0, None, []]),
    "batch": st.sampled_from("bc"),
    "origin": st.just({"line": 1}),
    "arguments": VALUES | st.just({"command": " ls "}),
    "output": VALUES | st.just({"$artifact": "0" * 64}),
    "error": st.booleans(),
    "truncated": st.booleans(),
    "accepted": st.booleans(),
}
KINDS = ["action", "observation", "message", "clock", "custom", "gap", "transition", "entropy_bypass", "subagent"]
EVENTS = st.fixed_dictionaries(
    {"type": st.sampled_from(KINDS), "name": st.sampled_from("xy")}, optional=FIELDS | {"parent": st.just("c")}
) | st.fixed_dictionaries(
    {"type": st.just("message"), "role": st.sampled_from(["agent", "assistant", "user", None]), "text": VALUES}
)


@st.composite
def turns(draw):
    """Calls and then their results, in order: what the quick path is for, with some of what must stop it."""
    ids = draw(st.lists(st.sampled_from(["c", "d", "e", 1, None]), min_size=1, max_size=3))
    extras = st.just({}) | st.fixed_dictionaries({}, optional=FIELDS)
    actions = [{"type": "action", "name": "x", "id": one} | draw(extras) for one in ids]
    results = [{"type": "observation", "id": one, "output": draw(st.sampled_from("pq"))} | draw(extras) for one in ids]
    return [*draw(st.lists(EVENTS, max_size=1)), *actions, *draw(st.lists(EVENTS, max_size=1)), *results]


class NoShortCuts(Digester):
    is_literal = False


def careful(data):
    # A blank last line is enough to send a transcript down the careful path.
    return index_events(data + b"\n", digester=NoShortCuts())


def assert_same(data):
    quick, slow = index_events(data), careful(data)
    slow.transcript.size -= 1
    for indexed in (quick, slow):
        indexed.transcript.lines = list(indexed.transcript.lines)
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


def as_lines(events):
    return "".join(json.dumps({"seq": seq} | event) + "\n" for seq, event in enumerate(events)).encode()


@given(st.lists(EVENTS, max_size=8))
def test_any_transcript_indexes_the_same_both_ways(events):
    assert_same(as_lines(events))


@given(st.lists(turns(), max_size=3), st.sampled_from([200, 400, 2**18]))
def test_answered_calls_index_the_same_wherever_the_file_is_cut_into_chunks(turns, chunk_bytes):
    with mock.patch("viewer.store.quick_index._CHUNK_BYTES", chunk_bytes):
        assert_same(as_lines(event for turn in turns for event in turn))


def nested(depth):
    return reduce(lambda inner, _: [inner], range(depth), [])


ODD_OUTPUTS = st.sampled_from([(1, 2), {1: "a"}, OrderedDict(b=1, a=2), 1e-5, "\x7fé", nested(60), nested(220)])


@given(st.lists(turns(), max_size=2), st.none() | ODD_OUTPUTS, st.sampled_from([{}, {"origin": {"line": 2}}]))
def test_a_readers_events_index_as_their_lines_do(turns, odd, origin):
    events = [*(event for turn in turns for event in turn), *call("last", output=odd)]
    events = [{"seq": seq} | origin | event for seq, event in enumerate(events)]
    data = b"".join(dump_line(event) + b"\n" for event in events)
    assert index_drafted(events) == (data, index_events(data))


@given(st.lists(turns(), max_size=2), st.lists(EVENTS, max_size=3), st.none() | ODD_OUTPUTS, st.integers(0, 4))
@example([], [{"type": "message", "role": "agent", "text": 1.0}], None, 0)
@example([], [{"type": "action", "name": 7}], None, 0)
def test_an_outline_has_the_hash_and_the_steps_of_the_index(turns, others, odd, cut):
    events = [*(event for turn in turns for event in turn), *others, {"type": "custom", "value": odd}]
    events = [{"seq": seq, "origin": {"line": 2}} | event for seq, event in enumerate(events)]
    outline = Outline()
    outline.add(events[:cut])
    outline.add(events[cut:])
    brief, whole = outline.finish(), index_drafted(events)[1]
    assert brief.content_sha256 == whole.content_sha256
    for field in ("names", "action_event", "are_replies"):
        assert getattr(brief.transcript.steps, field) == getattr(whole.transcript.steps, field)


def test_every_indexer_gives_the_content_hash_that_cases_have_stored():
    events = [
        {"seq": 0, "type": "message", "text": "é", "origin": {"line": 7}},
        {"seq": 1, "type": "custom", "value": 1.0, "origin": {"line": 8}},
        {"type": "custom", "seq": 2, "value": 1.0},
    ]
    expected = sha256(
        b'{"seq":0,"text":"\\u00e9","type":"message"}{"seq":1,"type":"custom","value":1}'
        b'{"type":"custom","seq":2,"value":1.0}'
    ).hexdigest()
    data, drafted = index_drafted(events)
    indexes = drafted, index_events(data), careful(data.replace(b"\n", b"\r\n\r\n"))
    assert [indexed.content_sha256 for indexed in indexes] == [expected] * 3
    assert "origin" in events[0]


def test_the_reference_runs_index_the_same_both_ways():
    for run in (LOOSE_RUN, AWKWARD_RUN):
        assert_same((run / "events.jsonl").read_bytes())
