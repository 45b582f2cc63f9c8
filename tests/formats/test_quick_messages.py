"""The quick way to read a chat message gives what the general one does."""

import json
from itertools import product

from tests.support import trajscope
from viewer.formats.wire import chat

CALL = {"id": "c", "function": {"name": "look", "arguments": "{}"}}
CONTENTS = (
    *(None, "", "Hello.", [], ["Hello.", 3], [{"type": "text", "text": "Hello."}], [{"type": "unheard_of"}]),
    *([{"type": "tool_use", "id": "c", "name": "look"}], [{"toolUse": {"toolUseId": "c"}}]),
    [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}],
)
BESIDE = ({}, {"tool_calls": None}, {"tool_calls": [CALL]}, {"tool_call_id": "c"}, {"reasoning": "Hm."})


def test_it_gives_the_same_events_and_problems(tmp_path, monkeypatch):
    cases = product(("system", "user", "assistant", "tool"), CONTENTS, BESIDE)
    for number, (role, content, beside) in enumerate(cases):
        opening = [{"role": "user", "content": f"Task {number}."}, {"role": "assistant", "tool_calls": [CALL]}]
        (tmp_path / f"{number}.json").write_text(json.dumps([*opening, {"role": role, "content": content} | beside]))
    # A run's id is a hash of its events.
    quick = trajscope("runs", tmp_path, "--json").json
    monkeypatch.setattr(chat, "_read_chat_message", lambda _: None)
    assert len(quick["runs"]) == number + 1
    assert trajscope("runs", tmp_path, "--json").json == quick
