"""`trajscope record` and `replay` on an agent that wraps nothing."""

import json
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from tests.record import raw_agent
from tests.record.support import content_of, events_of, folder_of, make_repository, manifest_of, recording, verdicts
from tests.support import trajscope
from viewer.record.repeats import experiments

AGENT = ("--", sys.executable, "agent.py")
STEPS = ["look_up", "look_up", "refund"]
WHAT_IF = ("--run-tools", "--from-step", 3, "--set", "temperature=1.5")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("agent"), **{"agent.py": Path(raw_agent.__file__).read_text()})


@pytest.fixture(autouse=True)
def setting(repository, server, monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    monkeypatch.chdir(repository)
    set_variables(SERVER=server.url, NO_PROXY="*", no_proxy="*", AWS_EC2_METADATA_DISABLED="true")
    return set_variables


def record(out, server, *options):
    outcome = trajscope("record", "-o", out, "--seed", 7, *options, *AGENT)
    assert outcome.code == 0, outcome.err
    server.seen.clear()


def replay(origin, out, *options):
    return trajscope("replay", origin, "-o", out, *options, *AGENT)


def tools_of(bundle):
    return trajscope("runs", bundle, "--json").json["runs"][0]["tools"]


@pytest.mark.parametrize(
    ("api", "way", "is_streamed"),
    [
        ("chat", "requests", True),
        ("responses", "httpx", False),
        ("vertex", "aiohttp", True),
        ("gemini", "urllib", True),
        ("converse", "botocore", True),
    ],
)
def test_steps_a_faithful_replay_and_a_what_if(out, again, tmp_path, server, setting, api, way, is_streamed):
    setting(API=api, WAY=way, **{"STREAM": "1"} if is_streamed else {})
    record(out, server)
    actions, results = events_of(out, "action"), events_of(out, "observation")
    assert [action["arguments"] for action in actions] == [{"order": "A"}, {"order": "B"}, {"amount": 40}]
    assert actions[0]["batch"] == actions[1]["batch"] and "batch" not in actions[2]
    assert [result["id"] for result in results] == [action["id"] for action in actions]
    assert "order B: 40 EUR" in str(results[1]["output"])
    assert (
        manifest_of(out)["models"]["main"].items()
        >= {"requested": raw_agent.MODEL, "parameters": {"temperature": 0.2}}.items()
    )
    assert (
        not events_of(out, "gap") and raw_agent.KEY.encode() not in content_of(out) and b"AKIA" not in content_of(out)
    )

    assert (replay(out, again, "--run-tools").code, server.seen) == (0, [])
    assert trajscope("diff", out, again).code == 0

    assert replay(out, tmp_path / "hot", *WHAT_IF).code == 0
    assert server.temperatures() == [1.5, 1.5]
    found = trajscope("diff", out, tmp_path / "hot", "--json").json
    assert (found["fork"]["step"], "temperature" in str(found["drift"])) == (3, True)
    if way == "botocore":
        assert_signed(*server.seen[0], server)


def assert_signed(path, headers, body, server):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    covered = headers["authorization"].partition("SignedHeaders=")[2].partition(",")[0].split(";")
    data = json.dumps(body, separators=(",", ":")).encode()
    request = AWSRequest("POST", server.url + path, {name: headers[name] for name in covered}, data)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIAMADEUP", raw_agent.KEY), "bedrock", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert headers["authorization"].endswith(signature)


def test_another_model_is_asked_for_where_the_url_names_it(out, again, server, setting):
    setting(API="gemini")
    record(out, server)
    assert replay(out, again, "--run-tools", "--from-step", 2, "--set", "model=other", "--set", "top_p=0.5").code == 0
    # Step 2 was chosen together with step 1.
    assert [path.partition("?")[0] for path, _, _ in server.seen] == ["/v1beta/models/other:generateContent"] * 3
    assert server.seen[0][2]["generationConfig"] == {"temperature": 0.2, "topP": 0.5}
    assert manifest_of(again)["models"]["main"]["requested"] == "other"


def test_it_stops_at_the_first_request_that_differs_and_seals_what_it_has(out, again, server, setting, capfd):
    record(out, server)
    capfd.readouterr()
    setting(PRICE="41", MAIN="try: work()\nexcept BaseException: refund(1)")
    outcome = replay(out, again, "--run-tools")
    assert (outcome.code, server.seen, "ran refund" in capfd.readouterr().err) == (1, [], False)
    assert all(part in outcome.err for part in ("step 3", "messages[2].content", "order A: 40 EUR", "order A: 41 EUR"))
    assert manifest_of(again)["outcome"]["status"] == "error"
    assert events_of(again, "observation")[0]["output"] == "order A: 41 EUR"
    setting(PRICE="40", MAIN="next(turns('Refund the orders.'))")
    outcome = replay(out, again.with_name("short"), "--run-tools")
    assert (outcome.code, "found the end of the run" in outcome.err) == (1, True)


def test_fresh_ids_and_times_and_the_order_of_results_are_no_difference(out, again, server, setting):
    fresh = (
        "datetime.datetime.now(), uuid.uuid4(), secrets.token_urlsafe(), tempfile.NamedTemporaryFile(suffix='.py').name"
    )
    setting(MAIN=f"import datetime, secrets, tempfile, uuid; work(' '.join(map(str, ({fresh}))))")
    record(out, server)
    setting(ORDER="-1")
    assert (replay(out, again, "--run-tools").code, server.seen) == (0, [])
    assert trajscope("diff", out, again).code == 0


def test_what_cannot_be_replayed_is_refused_before_anything_starts(out, again, server, tmp_path, repository, capfd):
    record(out, server)
    capfd.readouterr()
    with recording(tmp_path / "library"):
        pass
    broken = Path(shutil.copytree(out, tmp_path / "broken"))
    (folder_of(broken) / "events.jsonl").write_bytes(
        (folder_of(out) / "events.jsonl").read_bytes().replace(b"40", b"41")
    )
    isolated = ("--run-tools", "--", sys.executable, "-I", "agent.py")
    for origin, words, code, message in (
        (out, AGENT, 2, 'step 3: refund {"amount": 40}'),
        (out, isolated, 2, "cannot be fed replies"),
        (out, ("--run-tools", "--", "git", "status"), 2, "cannot be fed replies"),
        (out, ("--set", "temperature=1", *AGENT), 2, "--set needs --from-step"),
        (out, ("--from-step", 3, "--set", "temprature=1", *AGENT), 2, "cannot change temprature"),
        (out, ("--from-step", 3, "--repeats", 2, *AGENT), 2, "--repeats needs"),
        (out, ("--from-step", 4, *AGENT), 2, "from 1 to 3"),
        (broken, ("--run-tools", *AGENT), 1, "the seal is broken"),
        (tmp_path / "library", AGENT, 2, "recorded with the library"),
    ):
        outcome = trajscope("replay", origin, "-o", again, *words)
        assert (outcome.code, message in outcome.err) == (code, True), outcome.err
    (repository / "new.py").touch()
    outcome = replay(out, again, "--run-tools")
    (repository / "new.py").unlink()
    assert (outcome.code, "exact replay is rejected" in outcome.err) == (1, True)
    assert (again.exists(), server.seen, "ran refund" in capfd.readouterr().err) == (False, [], False)


def test_a_tools_own_requests_go_out_again_unless_their_bodies_were_kept(out, again, tmp_path, server, setting):
    setting(MAIN="work(refund=lambda amount: post('urllib', '/refunds', {'amount': amount}).decode())")
    record(out, server)
    assert "request: POST 127.0.0.1/refunds" in replay(out, again).err
    assert (replay(out, again, "--run-tools").code, [path for path, _, _ in server.seen]) == (0, ["/refunds"])
    assert events_of(out, "external_read")[0]["request"]["body_sha256"] == sha256(b'{"amount": 40}').hexdigest()
    record(tmp_path / "kept", server, "--keep", "bodies")
    assert (replay(tmp_path / "kept", tmp_path / "fed", "--run-tools").code, server.seen) == (0, [])
    assert trajscope("diff", tmp_path / "kept", tmp_path / "fed").code == 0


def test_concurrent_conversations_stay_apart_whichever_is_first(out, again, tmp_path, server, setting):
    main = """
import threading
meet = threading.Barrier(2)
def own(name):
    return {"look_up": lambda order: (meet.wait(5), f"{name} {order}")[1]}
for name in os.environ["NAMES"].split():
    threading.Thread(target=work, args=(f"For {name}.",), kwargs=own(name)).start()
"""
    setting(MAIN=main, API="gemini", NAMES="Ann Bob")
    record(out, server)
    setting(NAMES="Bob Ann")
    record(again, server)
    outputs = [event["output"]["result"] for event in events_of(out, "observation") if "result" in event["output"]]
    assert (tools_of(out), trajscope("diff", out, again).code) == (STEPS * 2, 0)
    assert sorted([outputs[:2], outputs[3:5]]) == [["Ann A", "Ann B"], ["Bob A", "Bob B"]]
    assert (replay(out, tmp_path / "fed", "--run-tools").code, server.seen) == (0, [])
    assert trajscope("diff", out, tmp_path / "fed").code == 0


def test_a_conversation_held_by_a_tool_is_its_sub_agent(out, again, server, setting):
    setting(MAIN="work(refund=lambda amount: work('Check this refund.'))")
    record(out, server)
    actions = events_of(out, "action")
    assert (tools_of(out), [action.get("parent") for action in actions[3:]]) == (STEPS, [actions[2]["id"]] * 3)
    assert (replay(out, again, "--run-tools").code, server.seen, trajscope("diff", out, again).code) == (0, [], 0)


def test_traffic_that_is_not_understood_is_a_gap_and_is_not_let_out_again(out, again, server, setting):
    setting(MAIN=f"import socket; socket.create_connection(('127.0.0.1', {server.server_port})).close(); work()")
    record(out, server)
    assert ["went around the recorder" in gap["note"] for gap in events_of(out, "gap")] == [True]
    assert (verdicts(out)["exact"], replay(out, again, "--run-tools").code, again.exists()) == ("rejected", 1, False)
    outcome = replay(out, again, "--run-tools", "--accept", "rejected")
    assert (outcome.code, "unrecorded traffic" in outcome.err, server.seen) == (1, True, [])


@pytest.mark.parametrize(
    "start",
    [
        "import subprocess; "
        "subprocess.run(f'{sys.executable} agent.py', shell=True, env=os.environ | {'MAIN': 'work()'})",
        "import agent, multiprocessing; multiprocessing.set_start_method('spawn'); "
        "multiprocessing.Process(target=agent.work).start()",
    ],
)
def test_a_child_that_calls_a_model_is_a_gap_and_is_not_let_out_again(out, again, server, setting, start):
    setting(MAIN=f"work(); {start}")
    record(out, server)
    assert ["child process called a model" in gap["note"] for gap in manifest_of(out)["gaps"]] == [True]
    assert (trajscope("diff", out, out).code, replay(out, again, "--run-tools").code) == (3, 1)
    replay(out, again, "--run-tools", "--accept", "rejected")
    assert (tools_of(again), server.seen) == (STEPS, [])


def test_any_other_child_is_left_as_it_is(out, again, server, setting):
    child = "import os, sys; print(sorted({*os.environ, *sys.modules} & {'viewer', 'TRAJSCOPE_ATTACH'}))"
    started = f"subprocess.check_output([sys.executable, '-c', {child!r}], text=True)"
    setting(MAIN=f"import subprocess; work(refund=lambda amount: {started})")
    record(out, server)
    assert (events_of(out, "observation")[-1]["output"].strip(), manifest_of(out)["gaps"]) == ("[]", [])
    assert (replay(out, again, "--run-tools").code, trajscope("diff", out, again).code) == (0, 0)


def test_repeats_give_two_rates_that_the_bundle_alone_gives_again(out, tmp_path, server):
    record(out, server)
    outcome = replay(out, tmp_path / "repeats", *WHAT_IF, "--repeats", 2)
    assert (outcome.code, server.temperatures()) == (0, [1.5, 1.5, 0.2, 0.2] * 2)
    assert "changed    0/2 = 0% (0% to 66%)\n    unchanged  2/2 = 100% (34% to 100%)" in outcome.out
    (experiment,) = experiments(json.loads(file.read_bytes()) for file in (tmp_path / "repeats").rglob("manifest.json"))
    assert experiment.conclusion in outcome.out and "do not show" in experiment.conclusion
    assert [len(tree["runs"]) for tree in trajscope("tree", out, tmp_path / "repeats", "--json").json["trees"]] == [5]
