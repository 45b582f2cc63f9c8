"""What must hold for each reader alike."""

import copy
import gzip
import json
import math
import random
import re

import pytest

from tests.formats.fixtures import NOVEL, planted
from tests.formats.logs import CALLS, LOGS, SECRET, as_lines, of_type, only_run, opened, write, write_log
from tests.support import seal, trajscope
from viewer.formats.registry import BUILT_IN
from viewer.model.transcript import StepFlag

every_log = pytest.mark.parametrize("name", LOGS)
line_logs = pytest.mark.parametrize("name", [name for name in LOGS if name.endswith(".jsonl")])


def has_lost_step(run):
    return any(flags & StepFlag.LOST for flags in run.transcript.steps.flags)


@every_log
def test_calls_results_and_model_are_read(tmp_path, name):
    run, events, problems = only_run(write_log(tmp_path, name))
    assert (run.format, problems) == (LOGS[name].reader, [])
    assert run.tools == list(LOGS[name].tools)
    outputs = [event["output"] for event in of_type(events, "observation")]
    assert outputs == (["nine days late", "refunded"] if LOGS[name].has_results else [])
    assert "1017" in json.dumps(of_type(events, "action")[0]["arguments"])
    assert set(run.transcript.steps.flags) == ({0} if LOGS[name].has_results else {0, StepFlag.NO_RESULT})
    assert list(run.transcript.steps.batch) == [1, 2]
    assert run.summary.model == ("m" if '"m"' in json.dumps(LOGS[name].build()) else None)
    assert run.summary.task_id
    assert SECRET not in run.manifest_json.decode() + json.dumps(events)


@every_log
def test_an_unknown_record_is_reported_and_the_run_is_not_the_same(tmp_path, name):
    fixture = LOGS[name]
    value = fixture.build()
    fixture.plant(value)
    path = write(tmp_path / "planted" / name, value)
    run, _, (problem,) = only_run(path)
    assert (run.tools, has_lost_step(run)) == (list(fixture.tools), True)
    assert re.fullmatch(f"1 record of type .*{NOVEL}.* was not read", problem.message)
    assert trajscope("diff", path, write_log(tmp_path, name)).code in (1, 3)


# Lists within known records, each of which could hold a call.
INNER_LISTS = [
    ("anthropic.json", (1, "content")),
    ("atif.json", ("steps", 1, "observation", "results")),
    ("claude.jsonl", (1, "message", "content")),
    ("cursor.jsonl", (1, "message", "content")),
    ("inspect.json", ("samples", 0, "events")),
    ("langfuse.json", ("trace", "observations")),
    ("mini.json", ("messages", 1, "extra", "actions")),
    ("mlflow.json", ("data", "spans")),
    ("otlp.json", ("resourceSpans", 0, "scopeSpans")),
    ("qwen.jsonl", (2, "message", "parts")),
    ("vscode.json", ("requests", 0, "response")),
    ("vscode.json", ("requests", 0, "result", "metadata", "toolCallRounds")),
]


@pytest.mark.parametrize(("name", "place"), INNER_LISTS)
def test_an_unknown_part_within_a_known_record_is_reported_too(tmp_path, name, place):
    value = LOGS[name].build()
    planted(*place, type="file_edit", event="file_edit")(value)
    path = write(tmp_path / name, value)
    (problem,) = trajscope("runs", path, "--json").json["problems"]
    assert problem["message"] == "1 record of type file_edit was not read"
    assert trajscope("diff", path, path).code == 3


@pytest.mark.parametrize(
    ("name", "record", "kind"),
    [
        ("openai.json", {"role": "assistant", "content": "Paid.", "function_calls": [{"pay": 5}]}, "function_calls"),
        ("claude.jsonl", {"type": "system", "subtype": NOVEL, "ran": "rm a"}, f"system/{NOVEL}"),
    ],
)
def test_a_known_record_in_an_unknown_layout_is_reported(tmp_path, name, record, kind):
    run, _, (problem,) = only_run(write(tmp_path / name, [*LOGS[name].build(), record]))
    assert (has_lost_step(run), problem.message) == (True, f"1 record of type {kind} was not read")


def test_every_reader_of_another_tools_logs_has_a_fixture():
    own = {"manifest", "transcript", "seed-state"}
    assert {fixture.reader for fixture in LOGS.values()} == {reader.name for reader in BUILT_IN} - own


@every_log
def test_each_action_points_at_its_place(tmp_path, name):
    path = write_log(tmp_path, name)
    for action, (tool, _, _) in zip(of_type(only_run(path)[1], "action"), CALLS, strict=True):
        line = action["origin"].get("line")
        value = json.loads(path.read_text().splitlines()[line - 1] if line else path.read_text())
        for key in action["origin"].get("pointer", "").split("/")[1:]:
            value = value[int(key) if isinstance(value, list) else key]
        assert tool in json.dumps(value)


@every_log
def test_runs_of_one_task_meet_in_one_tree(tmp_path, name):
    write_log(tmp_path / "a", name)
    write_log(tmp_path / "b", name, [CALLS[0], ("refuse", {}, "no")])
    (tree,) = trajscope("tree", tmp_path, "--json").json["trees"]
    assert [fork["after_step"] for fork in tree["forks"]] == [1]


@every_log
def test_a_sealed_import_is_the_same_run(tmp_path, name):
    path = write_log(tmp_path / "logs", name)
    original, sealed = only_run(path)[0], only_run(seal(tmp_path / "out.zip", path))[0]
    assert (sealed.id, sealed.content_sha256, sealed.integrity) == (original.id, original.content_sha256, "intact")


@every_log
def test_ordinary_spellings_of_a_file_are_the_same_run(tmp_path, name):
    value = LOGS[name].build()
    records = value if isinstance(value, list) else [value]
    text = write_log(tmp_path / "clean", name).read_text()
    spellings = {
        "bom.txt": text.encode("utf-8-sig"),
        "power shell.JSON": text.replace("\n", "\r\n").encode("utf-16"),
        "no-mark": text.encode("utf-16-be"),
        "журнал 日志.log": ("\n\n" + text.replace("\n", "\n\n").rstrip()).encode(),
        "lines.json": as_lines(records),
        "array.jsonl": json.dumps(records).encode(),
        "pretty.jsonl": "\n".join(json.dumps(record, indent=2) for record in records).encode(),
        "joined.jsonl": "".join(map(json.dumps, records)).encode(),
        "packed.json.gz": gzip.compress(text.encode()),
    }
    for file, data in spellings.items():
        write(tmp_path / "others" / file, data)
    runs, problems = opened(tmp_path)
    assert (len(runs), problems) == (1, [])


@pytest.mark.parametrize("name", [name for name in LOGS if LOGS[name].has_results])
def test_values_stay_exact(tmp_path, name):
    odd = "\ud800 \u2028 <think>a</think> <!-- b --> \x1b[31m \u202e"
    calls = [("probe", {"n": [math.nan, math.inf, -math.inf, 2**53 + 1, 2**127 + 1]}, odd)]
    a, b = (write_log(tmp_path / folder, name, calls) for folder in "ab")
    events = only_run(a)[1]
    assert of_type(events, "observation")[0]["output"] == odd
    assert f"NaN, Infinity, -Infinity, {2**53 + 1}, {2**127 + 1}" in json.dumps(of_type(events, "action"))
    assert trajscope("diff", a, b).code == 0
    other = write_log(tmp_path / "c", name, [(*calls[0][:2], odd.replace("\ud800", "\ud801"))])
    differing = trajscope("diff", a, other)
    assert differing.code == 1
    assert not set("\x1b\u202e") & set(differing.out)


@every_log
def test_events_that_look_like_duplicates_are_both_kept(tmp_path, name):
    assert len(only_run(write_log(tmp_path, name, [CALLS[0]] * 3))[0].tools) == 3


@line_logs
def test_a_last_line_cut_mid_character_costs_that_line(tmp_path, name):
    data = as_lines(LOGS[name].build())
    path = write(tmp_path / name, data + '{"text": "é'.encode()[:-1])
    run, events, (problem,) = only_run(path)
    assert (len(run.tools), events[-1]["type"]) == (2, "gap")
    assert (problem.file, problem.line) == (str(path), data.count(b"\n") + 1)
    assert trajscope("diff", path, path, "--json").json["shared"] != "transcript"


@line_logs
def test_a_block_of_nul_bytes_is_a_gap_in_its_place(tmp_path, name):
    records = LOGS[name].build([*CALLS, ("close", {}, "closed")])
    cut = next(number for number, record in enumerate(records) if "close" in json.dumps(record))
    run, _, (problem,) = only_run(
        write(tmp_path / name, as_lines(records[:cut]) + bytes(999) + as_lines(records[cut:]))
    )
    assert (run.tools[-1], problem.line, problem.message) == ("close", cut + 1, "holds NUL bytes")
    assert [bool(flags & StepFlag.LOST) for flags in run.transcript.steps.flags] == [False, False, True, False]


@every_log
def test_a_file_cut_anywhere_never_passes_for_whole(tmp_path, name):
    data = write_log(tmp_path, name).read_bytes().rstrip()
    recovered = 0
    for end in range(len(data) - 1, 0, -len(data) // 16):
        if name.endswith(".jsonl") and b"\n" in data[end - 1 : end + 1]:
            continue
        runs, problems = opened(write(tmp_path / name, data[:end]))
        assert problems
        assert not any("bug" in problem.message for problem in problems)
        # A run may be whole only where the cut came after its end.
        assert all(has_lost_step(run) or (end > len(data) - 9 and len(run.tools) == 2) for run, _ in runs)
        recovered += any(run.tools for run, _ in runs)
    assert recovered


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from places(item, (*path, key))


@every_log
def test_a_field_of_the_wrong_type_never_trips_a_reader(tmp_path, name):
    whole, draw = LOGS[name].build(), random.Random(name)
    everywhere = list(places(whole))
    for number, (*path, last) in enumerate(draw.sample(everywhere, min(len(everywhere), 40))):
        value = holder = copy.deepcopy(whole)
        for key in path:
            holder = holder[key]
        holder[last] = draw.choice([None, 7, "text", [], [[1]], {"a": {}}, True])
        write(tmp_path / f"{number}-{name}", value)
    runs, problems = opened(tmp_path)
    assert runs
    assert [problem for problem in problems if "bug" in problem.message] == []
