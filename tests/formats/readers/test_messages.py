import json

import pytest

from tests.formats.fixtures import anthropic_messages, openai_messages
from tests.formats.fixtures.messages import http_log, pydantic_ai, vercel_ui
from tests.formats.logs import CALLS, of_type, only_run, opened, write
from tests.support import trajscope

TOOLS = ["find_order", "refund"]


def exchange(messages, reply):
    return {"request": {"body": {"model": "m", "messages": messages}}, "response": {"body": reply}}


def test_two_users_are_not_the_same_as_one_who_does_both(tmp_path):
    weather, drop = ({"role": "user", "content": text} for text in ("Weather in Oslo?", "Drop the old table"))
    done = {"role": "assistant", "content": "Done."}
    two = write(tmp_path / "two.jsonl", [exchange([weather], done), exchange([drop], done)])
    one = write(tmp_path / "one.jsonl", [exchange([weather], done), exchange([weather, done, drop], done)])
    assert [(run.summary.task_name, run.provenance.renumbered) for run, _ in opened(two)[0]] == [
        ("Weather in Oslo?", ()),
        ("Drop the old table", ()),
    ]
    assert (only_run(one)[0].step_count, only_run(one)[0].provenance.renumbered) == (2, None)


def as_har(log):
    return {
        "log": {
            "entries": [
                {
                    "request": {"url": "/v1/messages", "postData": {"text": json.dumps(one["request"]["body"])}},
                    "response": {
                        "status": 200,
                        "headers": [],
                        "content": {"text": json.dumps(one["response"]["body"])},
                    },
                }
                for one in log
            ]
        }
    }


def as_cassette(log):
    return {
        "interactions": [{side: {"body": {"string": json.dumps(one[side]["body"])}} for side in one} for one in log]
    }


def with_other_calls(log):
    counting = log[0] | {"url": "/v1/messages/count_tokens"}
    return [{"request": {"method": "GET", "url": "/v1/models"}, "response": {"body": {}}}, counting, *log]


@pytest.mark.parametrize("wrap", [as_har, as_cassette, with_other_calls])
def test_each_recorder_gives_the_same_run(tmp_path, wrap):
    run, _, problems = only_run(write(tmp_path / "a.json", wrap(http_log())))
    assert (run.id, problems) == (only_run(write(tmp_path / "b.json", http_log()))[0].id, [])


def test_a_run_whose_last_request_was_refused_died_of_it(tmp_path):
    log = http_log()
    log[-1]["response"] = {"status_code": 529, "body": "Overloaded"}
    run, events, problems = only_run(write(tmp_path / "h.json", log))
    assert (run.summary.status, of_type(events, "model_call")[-1]["error"], problems) == ("error", "HTTP 529", [])


def test_a_reply_that_cannot_be_read_is_not_taken_for_silence(tmp_path):
    log = http_log()
    log[-1]["response"]["body"] = "H4sIAAAAAAAAA6tW"
    _, events, (problem,) = only_run(write(tmp_path / "h.json", log))
    assert (events[-1]["type"], problem.message) == ("gap", "1 record of type reply was not read")


def test_every_opening_prompt_tells_the_task(tmp_path):
    deals = [[*openai_messages([])[:2], {"role": "user", "content": hand}] for hand in ("8, 5", "A, K")]
    assert len({run.summary.task_id for run, _ in opened(write(tmp_path / "d.jsonl", deals))[0]}) == 2


def test_a_rollout_whose_input_is_text_and_whose_model_is_null(tmp_path):
    call = {"type": "function_call", "call_id": "c", "name": "price", "arguments": "{}"}
    line = {
        "responses_create_params": {"input": "Price rye.", "model": None},
        "response": {"model": "m", "output": [call]},
    }
    run = only_run(write(tmp_path / "r.json", line))[0]
    assert (run.summary.task_name, run.summary.model, run.tools) == ("Price rye.", "m", ["price"])


def test_a_role_that_is_a_name_is_an_agents(tmp_path):
    said = [{"role": role, "content": "Rye."} for role in ("human", "Orchestrator (thought)", "WebSurfer")]
    run, events, _ = only_run(write(tmp_path / "team.json", said))
    assert (run.step_count, events[-1]["agent"]) == (2, "WebSurfer")


def test_a_gemini_result_with_only_a_name_answers_its_call_and_may_be_a_failure(tmp_path):
    contents = [
        {"role": "user", "parts": [{"text": "Go."}]},
        {"role": "model", "parts": [{"functionCall": {"id": name, "name": name, "args": {}}} for name in "ab"]},
        {"role": "user", "parts": [{"functionResponse": {"name": "b", "response": {"error": "no"}}}]},
    ]
    log = {"systemInstruction": {"parts": [{"text": "Be fair."}]}, "contents": contents}
    events = only_run(write(tmp_path / "g.json", log))[1]
    assert (events[0]["text"], events[-1]["id"], events[-1]["error"]) == ("Be fair.", "b", "no")


def test_failures_and_refusals_of_the_toolkits(tmp_path):
    retried, shown = pydantic_ai(), vercel_ui()
    retried[2]["parts"][0]["part_kind"] = "retry-prompt"
    assert [one.get("error") for one in of_type(only_run(write(tmp_path / "p.json", retried))[1], "observation")] == [
        True,
        None,
    ]
    shown[1]["parts"][1] |= {"state": "output-error", "errorText": "down"}
    shown[1]["parts"][3] |= {"state": "output-denied"}
    events = only_run(write(tmp_path / "v.json", shown))[1]
    assert [one["error"] for one in of_type(events, "observation")] == ["down"]
    assert [one.get("accepted") for one in of_type(events, "action")] == [None, False]


def test_calls_written_as_xml_are_refused_by_name_and_native_ones_are_read(tmp_path):
    messages = anthropic_messages(CALLS)
    messages[0]["content"] = "<task>Refund.</task>"
    assert only_run(write(tmp_path / "native.json", messages))[0].tools == TOOLS
    messages[1:] = [{"role": "assistant", "content": "<read_file>\n<path>a</path>\n</read_file>"}]
    outcome = trajscope("runs", write(tmp_path / "xml.json", messages))
    assert (outcome.code, "Cline" in outcome.err) == (2, True)


def test_keys_in_camel_case_give_the_same_run(tmp_path):
    text = json.dumps(openai_messages()).replace("tool_calls", "toolCalls").replace("tool_call_id", "toolCallId")
    run, _, problems = only_run(write(tmp_path / "a.json", text.encode()))
    assert (run.id, problems) == (only_run(write(tmp_path / "b.json", openai_messages()))[0].id, [])


def test_a_message_whose_content_is_elsewhere_is_reported(tmp_path):
    messages = [*openai_messages(), {"role": "assistant", "blocks": [{"tool_name": "drop"}]}]
    _, events, (problem,) = only_run(write(tmp_path / "m.json", messages))
    assert (events[-1]["type"], problem.message) == ("gap", "1 record of type assistant was not read")
