"""Sorting model traffic into conversations, in each provider's layout."""

import json
import random

import pytest

from viewer.formats.wire.conversations import conversations
from viewer.formats.wire.exchanges import exchange_of


def openai(kind, text, call_id=None):
    call = {"id": call_id, "type": "function", "function": {"name": text, "arguments": json.dumps({"n": 1})}}
    return {
        "user": {"role": "user", "content": text},
        "reply": {"role": "assistant", "content": text},
        "call": {"role": "assistant", "content": None, "tool_calls": [call]},
        "result": {"role": "tool", "tool_call_id": call_id, "content": text},
    }[kind]


def anthropic(kind, text, call_id=None):
    block = {
        "call": {"type": "tool_use", "id": call_id, "name": text, "input": {"n": 1}},
        "result": {"type": "tool_result", "tool_use_id": call_id, "content": text},
    }.get(kind, {"type": "text", "text": text})
    return {"role": "user" if kind in ("user", "result") else "assistant", "content": [block]}


def converse(kind, text, call_id=None):
    block = {
        "call": {"toolUse": {"toolUseId": call_id, "name": text, "input": {"n": 1}}},
        "result": {"toolResult": {"toolUseId": call_id, "content": [{"text": text}]}},
    }.get(kind, {"text": text})
    return {"role": "user" if kind in ("user", "result") else "assistant", "content": [block]}


def gemini(kind, text, _=None):
    part = {
        "call": {"functionCall": {"name": text, "args": {"n": 1}}},
        "result": {"functionResponse": {"name": text, "response": {"output": text}}},
    }.get(kind, {"text": text})
    return {"role": "user" if kind in ("user", "result") else "model", "parts": [part]}


every_layout = pytest.mark.parametrize("layout", [openai, anthropic, converse, gemini])
TRIMS = {
    "whole": lambda history: history,
    "window": lambda history: history[-2:],
    "prompt and window": lambda history: history[:1] + history[1:][-2:],
}


def talk(prompt, *tools, ids="call_{number}"):
    said = [("user", prompt)]
    for number, tool in enumerate(tools):
        call_id = ids.format(number=number, prompt=prompt)
        said += [("call", tool, call_id), ("result", tool, call_id)]
    return [*said, ("reply", "Done.")]


def traffic(layout, said, trim=TRIMS["whole"]):
    return [
        exchange_of({"messages": [layout(*one) for one in trim(said[:at])]}, layout(*said[at]))
        for at in range(len(said))
        if said[at][0] in ("call", "reply")
    ]


def told(exchanges):
    """Each conversation's texts and calls, with = for a result."""
    return [
        [
            word
            for turn in turns
            for said in (*turn.new, *turn.exchange.replies)
            for word in (*["="] * len(said.results), *said.parts, *(call.name for call in said.calls))
        ]
        for turns in conversations(exchanges)
    ]


def words(said):
    return ["=" if kind == "result" else text for kind, text, *_ in said]


@every_layout
@pytest.mark.parametrize("trim", TRIMS.values(), ids=TRIMS)
def test_conversations_come_apart_however_they_are_interleaved(layout, trim):
    talks = [talk("Weather in Oslo?", "find", "look", "look", "look"), talk("Drop the old table", "list", "drop")]
    talks.append([("user", "Hi"), ("reply", "Hello."), *talk("Refund me", "refund")])
    for seed in range(8):
        queues = [traffic(layout, said, trim) for said in talks]
        order = [queue for queue in queues for _ in queue]
        if seed:
            random.Random(seed).shuffle(order)
        assert sorted(told([queue.pop(0) for queue in order])) == sorted(map(words, talks))


@every_layout
def test_one_user_who_asks_both_is_one_conversation(layout):
    said = talk("Weather in Oslo?", "look") + talk("Drop the old table", "drop")
    assert told(traffic(layout, said)) == [words(said)]


@every_layout
def test_the_same_question_twice_is_two_conversations(layout):
    for said in (talk("Hi"), talk("Hi", "look")):
        first, second = traffic(layout, said), traffic(layout, said)
        assert told(first + second) == [words(said)] * 2
        assert told([one for pair in zip(first, second, strict=True) for one in pair]) == [words(said)] * 2


def test_call_ids_tell_like_conversations_apart():
    a, b = (traffic(openai, talk("Hi", "look", ids=name)) for name in "ab")
    assert [[turn.exchange for turn in turns] for turns in conversations([a[0], b[0], b[1], a[1]])] == [a, b]


def test_examples_that_open_every_request_join_nothing():
    examples = [("user", "Good film"), ("reply", "positive")]
    asked = [traffic(openai, [*examples, ("user", text), ("reply", "positive")])[-1] for text in ("Fine", "Great")]
    assert len(conversations(asked)) == 2


def test_a_summary_in_place_of_the_oldest_turns_is_one_more_message():
    said = talk("Fix it", "look", "edit", ids="call_0123456789abcdef{number}")
    last = traffic(openai, said, lambda history: [("user", "So far: looked."), *history[-2:]])[-1]
    assert told([*traffic(openai, said)[:-1], last]) == [
        ["Fix it", "look", "=", "edit", "So far: looked.", "=", "Done."]
    ]


def test_a_request_that_failed_and_was_sent_again_is_said_once():
    said = talk("Hi", "look")
    exchanges = [
        one
        for sound in traffic(openai, said)
        for one in (exchange_of(sound.request.value, {"error": {"type": "overloaded"}}), sound)
    ]
    assert told(exchanges) == [words(said)]


def test_a_reply_that_the_client_rewords_still_continues():
    first = traffic(openai, [("user", "Hi"), ("reply", "<think>so</think>Hello.")])
    second = traffic(openai, [("user", "Hi"), ("reply", "Hello."), ("user", "Bye"), ("reply", "Bye.")])[1:]
    assert told(first + second) == [["Hi", "<think>so</think>Hello.", "Bye", "Bye."]]


def test_a_log_of_requests_alone_is_sorted_too():
    said = talk("Hi", "look", "drop")
    exchanges = [exchange_of(one.request.value, None) for one in traffic(openai, said) + traffic(openai, talk("Yo"))]
    assert told(exchanges) == [words(said[:-1]), ["Yo"]]


def test_a_response_that_is_named_need_not_be_repeated():
    def response(name, tool):
        return {"id": name, "output": [{"type": "function_call", "call_id": "c", "name": tool, "arguments": "{}"}]}

    result = [{"type": "function_call_output", "call_id": "c", "output": "ok"}]
    assert told(
        [
            exchange_of({"model": "m", "input": "Hi"}, response("r1", "look")),
            exchange_of({"model": "m", "input": "Yo"}, response("r2", "list")),
            exchange_of({"model": "m", "input": result, "previous_response_id": "r1"}, response("r3", "drop")),
        ]
    ) == [["Hi", "look", "=", "drop"], ["Yo", "list"]]


def test_a_call_whose_arguments_the_client_mends_still_continues():
    said = talk("Hi", "look")
    broken = openai(*said[1])
    broken["tool_calls"][0]["function"]["arguments"] = '{"n": 1'
    first = exchange_of({"messages": [openai(*said[0])]}, broken)
    assert told([first, traffic(openai, said)[1]]) == [words(said)]
