"""Runs that are read from more than one file."""

import json
import zipfile

import pytest

from tests.formats import logs
from tests.formats.logs import CALLS, SECRET, of_type, only_run, opened, write
from tests.support import seal, trajscope

INNER = [("check_balance", {}, "enough")]


def harbor_trial(folder):
    main = logs.atif(CALLS[:1], continued_trajectory_ref="trajectory.cont-1.json")
    reference = {"trajectory_id": "child", "trajectory_path": "/elsewhere/gone.json"}
    main["steps"][1]["observation"]["results"][0]["subagent_trajectory_ref"] = [reference]
    rest = logs.atif(CALLS[1:])
    rest["steps"][0]["is_copied_context"] = True
    write(folder / "agent/trajectory.json", main)
    write(folder / "agent/trajectory.cont-1.json", rest)
    write(folder / "agent/a-helper.json", logs.atif(INNER, trajectory_id="child"))
    config = {"task": {"git_commit_id": "9a032ac"}, "agent": {"kwargs": {"env": {"ANY": SECRET}}}}
    result = {"task_name": "refunds", "task_checksum": "ab" * 32, "verifier_result": {"rewards": {"reward": 1}}}
    write(folder / "config.json", config)
    write(folder / "result.json", result | {"config": config})


def tau2_folder(folder):
    results = logs.tau2()
    write(folder / "simulations/s0.json", results.pop("simulations")[0])
    write(folder / "results.json", results)


def claude_session(folder):
    main = logs.claude_code()
    main[2]["toolUseResult"] = {"agentId": "a1"}
    write(folder / "s.jsonl", main)
    write(folder / "s/subagents/agent-a1.jsonl", logs.claude_code(INNER, "v", isSidechain=True, agentId="a1"))


def openhands_folder(folder):
    write(folder / "base_state.json", {"id": "conv", "agent": {"llm": {"model": "m", "api_key": SECRET}}})
    for number, event in enumerate(logs.openhands_sdk()):
        write(folder / f"events/event-{number:05}-{event['id']}.json", event)


def old_openhands_folder(folder):
    for event in logs.openhands():
        write(folder / f"events/{event['id']}.json", event)


def unzipped_eval(folder):
    header = logs.inspect_log()
    write(folder / "samples/1_epoch_1.json", header.pop("samples")[0])
    write(folder / "_journal/start.json", header)


LAYOUTS = [harbor_trial, tau2_folder, claude_session, openhands_folder, old_openhands_folder, unzipped_eval]


@pytest.mark.parametrize("lay_out", LAYOUTS)
def test_the_folder_is_one_run_and_its_seal_keeps_every_file(tmp_path, lay_out):
    lay_out(tmp_path / "job/trial")
    files = sorted(path for path in (tmp_path / "job").rglob("*") if path.is_file())
    run, _, problems = only_run(tmp_path / "job")
    assert (run.tools, run.summary.model, problems) == (["find_order", "refund"], "m", [])
    assert sorted(file.location.path for file in run.provenance.files) == sorted(map(str, files))
    assert only_run(run.provenance.location.path)[0].content_sha256 == run.content_sha256
    assert SECRET.encode() not in run.manifest_json
    bundle = seal(tmp_path / "bundle", tmp_path / "job")
    assert {path.read_bytes() for path in bundle.glob("data/sources/*")} == {path.read_bytes() for path in files}
    assert only_run(bundle)[0].content_sha256 == run.content_sha256
    with zipfile.ZipFile(tmp_path / "job.zip", "w") as archive:
        for path in files:
            archive.write(path, path.relative_to(tmp_path))
    zipped, _, problems = only_run(tmp_path / "job.zip")
    assert (zipped.content_sha256, problems) == (run.content_sha256, [])


@pytest.mark.parametrize("lay_out", [harbor_trial, claude_session])
def test_a_subagent_nests_under_the_call_that_started_it(tmp_path, lay_out):
    lay_out(tmp_path)
    first, inner, _ = of_type(only_run(tmp_path)[1], "action")
    assert (inner["name"], inner["parent"]) == ("check_balance", first["id"])
    assert inner["origin"]["file"] in ("agent/a-helper.json", "s/subagents/agent-a1.jsonl")


def test_a_harbor_result_gives_task_and_outcome(tmp_path):
    harbor_trial(tmp_path)
    manifest = only_run(tmp_path)[0].raw_manifest()
    assert manifest["task"] == {"id": "harbor/refunds", "name": "refunds", "rules_sha256": "ab" * 32}
    assert manifest["outcome"] == {"status": "success", "score": 1}
    assert manifest["environment"]["repository"]["commit"] == "9a032ac"


def test_a_subagent_opened_alone_is_a_run(tmp_path):
    claude_session(tmp_path)
    run, _, _ = only_run(tmp_path / "s/subagents")
    assert (run.id, run.tools) == ("s/a1", ["check_balance"])


@pytest.mark.parametrize("reference", ["../outside.json", "link.json", "ABSOLUTE"])
def test_no_path_is_followed_out_of_the_opened_folder(tmp_path, reference):
    outside = write(tmp_path / "outside.json", logs.atif(INNER))
    main = logs.atif(continued_trajectory_ref=reference.replace("ABSOLUTE", str(outside)))
    (write(tmp_path / "in/trajectory.json", main).parent / "link.json").symlink_to(outside)
    run, events, problems = only_run(tmp_path / "in")
    assert (run.tools, events[-1]["type"]) == (["find_order", "refund"], "gap")
    assert any("not among the opened files" in problem.message for problem in problems)


def test_trajectories_that_continue_each_other_are_one_run_with_a_gap(tmp_path):
    write(tmp_path / "a.json", logs.atif(CALLS[:1], continued_trajectory_ref="b.json"))
    write(tmp_path / "b.json", logs.atif(CALLS[1:], continued_trajectory_ref="a.json"))
    run, events, _ = only_run(tmp_path)
    assert (run.tools, events[-1]["type"]) == (["find_order", "refund"], "gap")


def test_an_embedded_subagent_without_a_call_still_counts_in_a_comparison(tmp_path):
    for name, output in (("a", "enough"), ("b", "too little")):
        main = logs.atif(subagent_trajectories=[logs.atif([("check_balance", {}, output)], trajectory_id="child")])
        main["steps"][0]["observation"] = {"results": [{"subagent_trajectory_ref": [{"trajectory_id": "child"}]}]}
        write(tmp_path / f"{name}.json", main)
    assert only_run(tmp_path / "a.json")[0].tools == ["find_order", "refund"]
    assert trajscope("diff", tmp_path / "a.json", tmp_path / "b.json").code == 1


def test_a_missing_or_broken_event_file_is_a_gap(tmp_path):
    openhands_folder(tmp_path)
    next(tmp_path.glob("events/event-00000-*")).unlink()
    next(tmp_path.glob("events/event-00004-*")).write_text("")
    run, events, problems = only_run(tmp_path)
    assert (run.tools, events[0]["type"], events[-1]["type"]) == (["find_order", "refund"], "gap", "gap")
    assert len(problems) == 2


def eval_archive(path, epochs):
    header = logs.inspect_log(epochs=epochs)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps(header | {"samples": None}))
        for sample in header["samples"]:
            archive.writestr(f"samples/1_epoch_{sample['epoch']}.json", json.dumps(sample))
    return path


def test_an_eval_archive_is_kept_as_one_file(tmp_path):
    path = eval_archive(tmp_path / "log.eval", 11)
    runs, _ = opened(path)
    assert [run.label for run, _ in runs] == [f"log · sample 1 · epoch {epoch}" for epoch in range(1, 12)]
    (kept,) = seal(tmp_path / "bundle", path).glob("data/sources/*")
    assert kept.read_bytes() == path.read_bytes()


def test_a_large_eval_archive_read_in_portions_gives_each_sample_once_and_in_order(tmp_path):
    runs, problems = opened(eval_archive(tmp_path / "log.eval", 130))
    assert [run.label for run, _ in runs] == [f"log · sample 1 · epoch {epoch}" for epoch in range(1, 131)]
    assert not problems


def test_an_eval_archive_cut_off_keeps_its_finished_samples(tmp_path):
    path = eval_archive(tmp_path / "log.eval", 3)
    data = path.read_bytes()
    runs, problems = opened(write(path, data[: data.index(b"PK\x01\x02") - 40]))
    assert [bool(of_type(events, "gap")) for _, events in runs] == [False, False, True]
    assert "lost its directory" in problems[0].message


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_copy_of_a_sample_wins(tmp_path):
    path = eval_archive(tmp_path / "log.eval", 1)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("samples/1_epoch_1.json", json.dumps(logs.inspect_log(INNER)["samples"][0]))
    run, _, problems = only_run(path)
    assert (run.tools, problems) == (["check_balance"], [])
