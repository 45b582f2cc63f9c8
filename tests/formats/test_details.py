"""What single formats record, and their traps."""

import json

import pytest

from tests.formats import logs
from tests.formats.logs import CALLS, PROMPT, of_type, only_run, opened, write, write_log
from viewer.case.evidence import Evidence
from viewer.store.events import read_events, read_step, resolved_input
from viewer.text.times import nanoseconds, time_text


def steps(path):
    with Evidence() as evidence:
        run = evidence.open_one(str(path))
        pairs = (read_step(run.transcript, step + 1) for step in range(run.step_count))
        return [(action["name"], result and result["output"]) for action, result in pairs]


@pytest.mark.parametrize("name", ["inspect.json", "atif.json", "mini.json", "otlp.json", "jaeger.json", "http.json"])
def test_requested_and_served_model_stay_apart(tmp_path, name):
    model = only_run(write_log(tmp_path, name))[0].raw_manifest()["models"]["main"]
    assert model == {"requested": "m", "served": "m-1", "parameters": {"temperature": 0.2}}


def test_the_five_span_containers_give_one_run(tmp_path):
    for name in ("flat.jsonl", "otlp.json", "tempo.json", "jaeger.json", "sdk.json"):
        write_log(tmp_path, name)
    assert only_run(tmp_path)[0].id == "ab" * 16


def test_inspect_resolves_attachments_in_model_inputs(tmp_path):
    run, events, _ = only_run(write_log(tmp_path, "inspect.json"))
    assert [call["input"][0]["content"] for call in of_type(events, "model_call")] == [PROMPT] * 3
    assert (run.summary.status, run.summary.score) == ("success", "C")


def test_a_large_seed_is_a_model_parameter_and_stays_exact(tmp_path):
    manifest = only_run(write_log(tmp_path, "tau2.json"))[0].raw_manifest()
    assert manifest["models"]["agent"]["parameters"]["seed"] == 2**70
    assert "seed" not in manifest["task"]


def test_a_repeated_id_pairs_with_the_latest_unanswered_call(tmp_path):
    messages = logs.openai_messages()
    del messages[3]
    assert steps(write(tmp_path / "m.json", messages)) == [("find_order", None), ("refund", "refunded")]


@pytest.mark.parametrize("is_named", [False, True])
def test_calls_issued_together_under_one_id_get_their_own_results(tmp_path, is_named):
    _, user, first, first_result, second, second_result, _ = logs.openai_messages()
    results = [second_result | {"name": "refund"}, first_result] if is_named else [first_result, second_result]
    together = first | {"tool_calls": first["tool_calls"] + second["tool_calls"]}
    path = write(tmp_path / "m.json", [user, together, *results])
    assert steps(path) == [("find_order", "nine days late"), ("refund", "refunded")]
    assert list(only_run(path)[0].transcript.steps.batch) == [1, 1]


def test_a_reply_split_over_lines_is_one_model_call_and_one_batch(tmp_path):
    lines = logs.claude_code()
    lines[3]["message"]["id"] = lines[1]["message"]["id"]
    run, events, _ = only_run(write(tmp_path / "s.jsonl", lines))
    assert [call["usage"] for call in of_type(events, "model_call")] == [{"input_tokens": 5}] * 2
    assert list(run.transcript.steps.batch) == [1, 1]


def test_a_session_follows_parents_rather_than_line_order(tmp_path):
    run, _, problems = only_run(write(tmp_path / "s.jsonl", logs.claude_code()[::-1]))
    assert (run.tools, problems) == (["find_order", "refund"], [])


def test_a_turn_under_an_unknown_line_type_is_not_dropped(tmp_path):
    lines = [line | {"type": "turn"} for line in logs.claude_code()]
    assert only_run(write(tmp_path / "s.jsonl", lines))[0].tools == ["find_order", "refund"]


def test_a_rewind_is_shown(tmp_path):
    lines = logs.claude_code()
    lines += [lines[0] | {"uuid": uuid, "parentUuid": "u5"} for uuid in ("first try", "second try")]
    assert [
        event["origin"]["line"] for event in of_type(only_run(write(tmp_path / "s.jsonl", lines))[1], "rewind")
    ] == [8]


@pytest.mark.parametrize(
    ("name", "row", "change", "message"),
    [
        ("claude.jsonl", 3, {"parentUuid": "gone"}, "parent that is not in the log"),
        ("claude.jsonl", 5, {"uuid": "u1"}, "id of an earlier line"),
        ("claude.jsonl", 0, {"parentUuid": "u4"}, "its own ancestor"),
        ("flat.jsonl", 3, {"parent_span_id": "ff"}, "parent that is not in the log"),
        ("flat.jsonl", 3, {"span_id": "a3"}, "id of another span"),
        ("flat.jsonl", 0, {"parent_span_id": "a3"}, "its own ancestor"),
        ("langsmith.jsonl", 4, {"parent_run_id": "gone"}, "parent that is not in the log"),
    ],
)
def test_broken_links_lose_no_call_and_show_as_a_gap(tmp_path, name, row, change, message):
    records = logs.LOGS[name][1]()
    records[row] |= change
    run, events, (problem,) = only_run(write(tmp_path / name, records))
    assert (run.tools, len(of_type(events, "gap"))) == (["find_order", "refund"], 1)
    assert message in problem.message
    assert problem.line


@pytest.mark.parametrize("name", ["claude.jsonl", "flat.jsonl"])
def test_a_record_written_twice_is_shown_once_and_said_so(tmp_path, name):
    records = logs.LOGS[name][1]()
    run, events, (problem,) = only_run(write(tmp_path / name, [*records, records[3]]))
    assert (run.tools, of_type(events, "gap")) == (["find_order", "refund"], [])
    assert "shown once" in problem.message


def test_a_tool_span_of_a_vendors_own_kind_is_still_a_step(tmp_path):
    spans = logs.flat_spans()
    spans[2]["attributes"]["openinference.span.kind"] = "function"
    assert only_run(write(tmp_path / "t.jsonl", spans))[0].tools == ["find_order", "refund"]


def test_numbers_that_went_through_a_spreadsheet_read_the_same(tmp_path):
    write_log(tmp_path, "tau.json")
    write(tmp_path / "other.json", [logs.tau_bench()[0] | {"task_id": 3.0, "reward": "1.0"}])
    assert only_run(tmp_path)[2] == []


def test_a_crashed_trial_joins_the_tree_of_its_siblings(tmp_path):
    crashed = {"task_id": 3, "reward": None, "info": {"error": "timeout"}, "traj": [], "trial": 1}
    (whole, _), (broken, _) = opened(write(tmp_path / "t.json", [*logs.tau_bench(), crashed]))[0]
    assert (broken.summary.task_id, broken.summary.status) == (whole.summary.task_id, "error")


def test_each_attempt_of_a_retried_swe_agent_is_a_run(tmp_path):
    attempts = [logs.swe_agent(CALLS[:1]), logs.swe_agent()]
    runs, _ = opened(write(tmp_path / "a.traj", attempts[1] | {"attempts": attempts}))
    assert [(run.summary.task_id, len(run.tools)) for run, _ in runs] == [("shop-1017", 1), ("shop-1017", 2)]


def test_a_voice_run_counts_only_the_agents_calls(tmp_path):
    results = logs.tau2()
    tick = {"agent_tool_calls": [{"id": "a", "name": "refund"}], "user_tool_calls": [{"id": "u", "name": "reboot"}]}
    tick |= {"agent_tool_results": [{"id": "a", "content": "ok"}], "user_tool_results": [{"id": "u", "content": "up"}]}
    results["simulations"][0] |= {"messages": None, "ticks": [tick]}
    assert steps(write(tmp_path / "t.json", results)) == [("refund", "ok")]


def test_exports_from_the_services_own_apis(tmp_path):
    observations = logs.langfuse()["observations"]
    root, *children = (record for record in logs.langsmith() if record.pop("operation") == "post")
    exports = {
        "langfuse trace": {"id": "t", "observations": observations},
        "langfuse page": {"data": [one | {"traceId": "t"} for one in observations]},
        "langsmith tree": root | {"child_runs": children},
        "openhands evaluation": {"instance_id": "shop-1017", "history": logs.openhands()},
    }
    for name, export in exports.items():
        run, _, problems = only_run(write(tmp_path / f"{name}.json", export))
        assert (run.format, run.tools, problems) == (name.split()[0], ["find_order", "refund"], [])


def test_a_call_reported_by_two_instrumentations_counts_once(tmp_path):
    spans = logs.flat_spans()
    spans.append(spans[1] | {"span_id": "f1", "parent_span_id": spans[1]["span_id"]})
    assert len(of_type(only_run(write(tmp_path / "t.jsonl", spans))[1], "model_call")) == 1


def test_without_tool_spans_calls_come_from_replies_in_numeric_order(tmp_path):
    prefix = "llm.output_messages.0.message."
    names = {f"{prefix}tool_calls.{number}.tool_call.function.name": f"t{number}" for number in (10, 2, *range(2))}
    span = logs.flat_spans()[0] | {
        "attributes": {"openinference.span.kind": "LLM", prefix + "role": "assistant", **names}
    }
    assert only_run(write(tmp_path / "t.json", [span]))[0].tools == ["t0", "t1", "t2", "t10"]


def test_a_history_reads_the_same_newest_first_and_a_missing_event_is_a_gap(tmp_path):
    events = logs.temporal()["events"]
    write(tmp_path / "a.json", {"events": events})
    write(tmp_path / "b.json", {"history": {"events": events[::-1]}})
    assert only_run(tmp_path)[0].summary.status == "success"
    _, read, (problem,) = only_run(write(tmp_path / "c.json", {"events": events[:1] + events[3:]}))
    assert (read[1]["type"], problem.message) == (
        "gap",
        "/events/1 is event 4, but the log has nothing between it and 1",
    )


def test_codex_shows_mid_run_changes_and_leaves_out_echoes(tmp_path):
    lines = logs.codex()
    lines.insert(7, lines[1] | {"payload": {"model": "other", "approval_policy": "ask"}})
    for total in (10, 10, 25):
        info = {"total_token_usage": {"input_tokens": total}}
        lines.append({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    run, events, _ = only_run(write(tmp_path / "r.jsonl", lines))
    changes = {event["path"]: event["after"] for event in of_type(events, "transition")}
    assert changes == {"model": "other", "environment.policy.effective": {"approval": "ask"}}
    assert [call["usage"]["input_tokens"] for call in of_type(events, "model_call")] == [10, 15]
    assert (run.summary.task_name, [event.get("text") for event in events].count(PROMPT)) == (PROMPT, 1)


def test_only_a_single_fenced_block_is_a_command(tmp_path):
    block = "```bash\nls\n```"
    texts = [PROMPT, f"{block}\n{block}", "Format error.", block, "<returncode>0</returncode>\n<output>\na\n</output>"]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    assert steps(write(tmp_path / "bare.json", messages)) == [("bash", "a\n")]


def stream_log(chunks):
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    return [{"request": {"body": {"messages": [{"role": "user", "content": PROMPT}]}}, "response": {"body": body}}]


ANTHROPIC_STREAM = [
    {"type": "message_start", "message": {"role": "assistant", "model": "m"}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "c", "name": "refund"}},
    *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": part}} for part in ('{"a"', ": 1}")),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
]
CHAT_STREAM = [
    *(
        {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]}
        for function in ({"name": "refund", "arguments": '{"a"'}, {"arguments": ": 1}"})
    ),
    {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
]


@pytest.mark.parametrize("chunks", [ANTHROPIC_STREAM, CHAT_STREAM])
def test_a_streamed_reply_is_joined_and_a_cut_one_is_a_gap(tmp_path, chunks):
    _, events, problems = only_run(write(tmp_path / "s.json", stream_log(chunks)))
    assert (events[-1]["name"], events[-1]["arguments"], problems) == ("refund", {"a": 1}, [])
    assert of_type(only_run(write(tmp_path / "s.json", stream_log(chunks[:-1])))[1], "gap")


def test_inputs_of_a_long_run_grow_in_step_with_it_and_stay_whole(tmp_path):
    sizes = []
    for turns in (60, 120):
        exchanges = logs.http_log([("look", {"page": page}, "x" * 200) for page in range(turns)])
        with Evidence() as evidence:
            transcript = evidence.open_one(str(write(tmp_path / "h.jsonl", exchanges))).transcript
            last = of_type(read_events(transcript, range(len(transcript))), "model_call")[-1]
            assert resolved_input(transcript, last["seq"]) == exchanges[-1]["request"]["body"]["messages"]
            assert list(last["input"]) == ["$continues", "shared", "then"]
            sizes.append(transcript.size)
    assert sizes[1] < 2 * sizes[0]


def test_identical_conversations_in_one_file_stay_two_runs(tmp_path):
    runs, _ = opened(write(tmp_path / "m.jsonl", [{"messages": logs.openai_messages(CALLS)}] * 2))
    assert len({run.id for run, _ in runs}) == 2


@pytest.mark.parametrize(
    "value",
    [
        *(1790000000.5, 1790000000500, 1790000000500000, "1790000000500000000"),
        *("2026-09-21T14:13:20.5", "2026-09-21 14:13:20,500000000z", "2026-09-21T16:13:20.5+02:00"),
    ],
)
def test_times_in_any_spelling_are_one_instant(value):
    assert nanoseconds(value) == nanoseconds(time_text(value)) == 1790000000500000000


def test_no_zone_is_invented():
    assert time_text("2026-09-21T14:13:20") == "2026-09-21T14:13:20"
    assert time_text(1790000000) == "2026-09-21T14:13:20Z"


@pytest.mark.parametrize(
    ("epoch", "clock"),
    [(1789999980, "14:13:00"), (1789999990010, "14:13:10.01"), (1789999980.000001, "14:13:00.000001")],
)
def test_an_epoch_keeps_the_zeros_that_count(epoch, clock):
    assert time_text(epoch) == f"2026-09-21T{clock}Z"
