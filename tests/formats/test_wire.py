"""A stream, put back together, says what the whole reply would have."""

import json

import pytest

from tests.record import server
from viewer.formats.wire.exchanges import exchange_of

ASKED = {"messages": [{"role": "user", "content": "Refund."}]}
CALLS = [("one", "look_up", {"order": "A"}), ("two", "refund", {"amount": 40})]


def said(reply):
    exchange = exchange_of(ASKED, reply)
    calls = [(call.name, call.arguments) for message in exchange.replies for call in message.calls]
    return calls, "".join(message.text for message in exchange.replies), exchange.is_whole


@pytest.mark.parametrize("api", server.APIS.values())
def test_streamed_calls_and_words(api):
    for calls, wanted in ((CALLS, ([call[1:] for call in CALLS], "", True)), ([], ([], "Done.", True))):
        kind, data = api(calls, True)
        assert said(data if "amazon" in kind else data.decode()) == said(api(calls, False)) == wanted
    assert not said(data[:-9] if "amazon" in kind else data[:-9].decode())[2]


def test_geminis_array_and_ollamas_lines():
    assert said([server.gemini(CALLS[:1], False), server.gemini([], False)]) == ([CALLS[0][1:]], "Done.", True)
    lines = [{"model": "m", "message": {"content": text}, "done": text == "ne."} for text in ("Do", "ne.")]
    assert said("\n".join(map(json.dumps, lines))) == ([], "Done.", True)
