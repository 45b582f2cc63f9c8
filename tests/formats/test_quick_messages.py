"""The short cut for plain chat messages gives what the general reader does, problems included."""

from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.files.location import Location
from viewer.files.splitting import Split
from viewer.files.storage import Storage
from viewer.formats.node import Node
from viewer.formats.source import Log, Source
from viewer.formats.wire.chat import _read_any_message, read_message

CALL = {"id": "c", "type": "function", "function": {"name": "look", "arguments": '{"a": 1}'}}
VALUES = st.sampled_from([None, "", "error", 3, [], ["c"], {"message": "no"}, [CALL], [CALL, 3], '[{"name": "x"}]'])
PARTS = [{"text": "words"}, {"toolUse": {"name": "look"}}, {"type": "tool_result", "content": "ok"}, {"toolUse": {}}]
USUAL = ("content", "tool_calls", "tool_call_id", "name", "function", "error", "status", "id", "type")
RARE = ("refusal", "reasoning", "parts", "function_call", "additional_kwargs", "tool_call_ids", "data", "lc")
MESSAGES = st.builds(
    lambda *layers: {key: value for layer in layers for key, value in layer.items()},
    st.sampled_from([{"role": role} for role in ("system", "user", "assistant", "tool", "Tool", ["user"])]),
    st.sampled_from([{}, {"content": "words", "tool_call_id": "c"}, {"content": PARTS}]),
    st.dictionaries(st.sampled_from(USUAL), VALUES, max_size=3),
    st.dictionaries(st.sampled_from(RARE), VALUES, max_size=1),
)


def outcome(read, message):
    place = Location("log.json")
    log = Log(Storage(), place, place)
    said = read(Node(Source(log, place, Split()), message, 1, "/0"))
    placed = [(one.at.pointer, *one[1:]) for one in (*said.calls, *said.results)]
    return said.at.pointer, said.role, said.parts, said.reasoning, placed, len(said.hosted), log.problems


@settings(max_examples=600)
@given(MESSAGES)
def test_a_message_reads_the_same_both_ways(message):
    assert outcome(read_message, message) == outcome(_read_any_message, message)
