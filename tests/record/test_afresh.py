import time
import uuid
from base64 import urlsafe_b64encode
from datetime import UTC, datetime

import pytest

from viewer.record.afresh import Afresh

THEN = datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
DRAWN, OLD, OTHER = (uuid.UUID(int=number << 100, version=4) for number in (0xABCDEF1, 0xBBCDEF2, 0xCBCDEF3))


def difference(recorded, found):
    afresh = Afresh(THEN.timestamp(), THEN.timestamp())
    afresh.text.drew(DRAWN.bytes)
    return afresh.difference(recorded, found)


def said(text):
    return {"messages": [{"role": "user", "content": f"It is {text} here."}]}


def called(call_id, result_id, **arguments):
    use = {"type": "tool_use", "id": call_id, "input": arguments}
    return {"messages": [{"content": [use]}, {"content": [{"type": "tool_result", "tool_use_id": result_id}]}]}


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%dT%H:%M:%S.%f+00:00", "%Y-%m-%d %H:%M", "%Y-%m-%d", "%A, %B %d, %Y", "%H:%M:%S", "%c"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y at %I:%M %p", "run_%Y%m%d_%H%M%S", "%a, %d %b %Y %H:%M:%S GMT"),
    ],
)
def test_the_time_of_the_run_is_no_difference(layout):
    assert not difference(said(f"{THEN:{layout}}"), said(f"{datetime.now(UTC):{layout}}"))


def test_nor_are_ids_that_this_process_drew_or_that_only_tie_a_call_to_its_result():
    assert not difference(said(THEN.timestamp()), said(time.time()))
    assert not difference(said(OLD), said(DRAWN))
    assert not difference(said(OLD.hex[:8]), said(DRAWN.hex[:8]))
    assert not difference(said(f"req{OLD.hex[:6].upper()}"), said(f"req{DRAWN.hex[:6].upper()}"))
    assert not difference(said("x-_9" * 4), said(urlsafe_b64encode(DRAWN.bytes[:12]).decode()))
    assert not difference(said("<Cart object at 0x7f00>"), said("<Cart object at 0x10ff00>"))
    assert not difference(called("a", "a") | {"user": "1"}, called("b", "b") | {"user": "2"})


@pytest.mark.parametrize(
    ("recorded", "found", "path"),
    [
        (said(OLD), said(OTHER), "messages[0].content"),
        (said("2025-03-04"), said("2025-03-09"), "messages[0].content"),
        (said("2020-01-01"), said(f"{datetime.now(UTC):%Y-%m-%d}"), "messages[0].content"),
        (said("wallet 0x" + "ab" * 20), said("wallet 0x" + "cd" * 20), "messages[0].content"),
        (said(f"{OLD} 40"), said(f"{DRAWN} 41"), "messages[0].content"),
        (said(f"{THEN}"), said(f"{datetime.now(UTC)} or later"), "messages[0].content"),
        (said("12345678"), said("12345679"), "messages[0].content"),
        (called("a", "a", id="1017"), called("a", "a", id="1018"), "messages[0].content[0].input.id"),
        (called("a", "a"), called("b", "c"), "messages[1].content[0].tool_use_id"),
        ({"prompt": {"id": "pmpt_careful"}}, {"prompt": {"id": "pmpt_lavish"}}, "prompt.id"),
        (*({"input": [{"type": "item_reference", "id": item}]} for item in "ab"), "input[0].id"),
        ({"temperature": 0}, {"temperature": 1}, "temperature"),
        ({"tools": []}, {"tools": [{}]}, "tools[0]"),
    ],
)
def test_any_other_id_or_date_is_one(recorded, found, path):
    assert difference(recorded, found).path == path
