from tests.formats.fixtures import CALLS, PROMPT
from tests.formats.fixtures.tau_bench import tau_bench
from tests.formats.logs import of_type, only_run, write


def test_failures_and_expected_actions(tmp_path):
    (result,) = tau_bench([("refund", {}, "Error: no such order"), CALLS[0]])
    result["info"]["task"]["actions"] = [{"name": "refund", "kwargs": {"amount": 1}}, {"name": "respond", "kwargs": {}}]
    run, events, _ = only_run(write(tmp_path / "t.json", result))
    assert [one.get("error") for one in of_type(events, "observation")] == [True, None]
    assert run.raw_manifest()["capture"]["source"]["expected_actions"] == [
        {"name": "refund", "arguments": {"amount": 1}}
    ]


def test_calls_written_as_text_are_steps(tmp_path):
    texts = [
        PROMPT,
        'Thought:\nIt is late.\nAction:\n{"name": "refund", "arguments": {"amount": 1}}',
        "API output: refunded",
        'Action:\n{"name": "respond", "arguments": {"content": "Done."}}',
        "Thanks.",
    ]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    run, events, problems = only_run(write(tmp_path / "t.json", tau_bench()[0] | {"traj": messages}))
    assert (run.tools, of_type(events, "observation")[0]["output"], problems) == (["refund"], "refunded", [])
