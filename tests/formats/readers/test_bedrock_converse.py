import json

from tests.formats.fixtures.bedrock_converse import converse
from tests.formats.logs import at, of_type, only_run, write


def calls_made():
    request = converse()
    messages = request.pop("messages")
    del request["modelId"]
    usage = {"inputTokens": 5, "outputTokens": 2, "cacheReadInputTokens": 1}
    return [
        (request | {"messages": messages[:end]}, {"output": {"message": messages[end]}, "usage": usage})
        for end in range(1, len(messages), 2)
    ]


def test_an_http_log_names_its_model_in_the_path(tmp_path):
    log = [{"path": "/model/us.m-v1%3A0/converse", "body": asked, "response": reply} for asked, reply in calls_made()]
    run, events, problems = only_run(write(tmp_path / "h.json", log))
    assert (run.format, run.tools, problems) == ("bedrock-converse", ["find_order", "refund"], [])
    assert json.loads(run.manifest_json)["models"] == {"main": {"requested": "us.m-v1:0", "parameters": {"topP": 0.9}}}
    assert of_type(events, "model_call")[0]["usage"] == {"input_tokens": 5, "output_tokens": 2, "cache_read_tokens": 1}


def test_an_invocation_log_is_one_run_with_times(tmp_path):
    log = [
        {"schemaType": "ModelInvocationLog", "timestamp": at(second), "modelId": "m"}
        | {"input": {"inputBodyJson": asked}, "output": {"outputBodyJson": reply}}
        for second, (asked, reply) in enumerate(calls_made())
    ]
    run, events, _ = only_run(write(tmp_path / "i.jsonl", log))
    assert (run.summary.model, [one["time"] for one in of_type(events, "action")]) == ("m", [at(0), at(1)])


def test_failures_json_results_and_reasoning(tmp_path):
    log = converse()
    log["messages"][1]["content"].insert(0, {"reasoningContent": {"reasoningText": {"text": "Look first."}}})
    log["messages"][2]["content"][0]["toolResult"] |= {"status": "error", "content": [{"json": {"code": 4}}]}
    _, events, problems = only_run(write(tmp_path / "c.json", log))
    result = of_type(events, "observation")[0]
    assert (result["output"], result["error"], problems) == ({"code": 4}, True, [])
    assert [one["text"] for one in events[:3]] == ["Be fair.", "Refund order 1017.", "Look first."]
