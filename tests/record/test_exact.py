"""An exact replay gives back what the program got, type and all, or the verifier has said that it cannot."""

import array
import asyncio
import errno
import json
import random
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter, OrderedDict, defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta, timezone
from enum import IntEnum
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.request import urlopen
from zoneinfo import ZoneInfo

import httpx2
import numpy as np
import pytest
from openai.types.chat import ChatCompletion
from pydantic import BaseModel, Field, SecretStr

from tests.record import raw_agent
from tests.record.server import chat
from tests.record.support import (
    content_of,
    events_of,
    folder_of,
    manifest_of,
    obstacles,
    recording,
    replaying,
    verdicts,
)
from tests.support import seal, trajscope
from viewer.record import Diverged, NotAdmissible, RecordingError, answers

MADE = []


class Level(IntEnum):
    HIGH = 2


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class Line:
    ends: tuple


@dataclass
class Cart:
    items: list = field(default_factory=list)

    def __post_init__(self):
        MADE.append(self)


class Order(BaseModel):
    prices: dict[int, float]
    placed: datetime


class Refused(Exception):
    def __init__(self, code, reasons):
        super().__init__(f"refused with {code}")
        self.code, self.reasons = code, reasons


class Login(BaseModel):
    pin: SecretStr


class Statement(BaseModel):
    sql: str = Field(exclude=True)


@dataclass
class Approve:
    amount: int


@dataclass
class Deny:
    amount: int


class Basket(list):
    pass


class Query:
    pass


@pytest.fixture
def client():
    with ExitStack() as made:
        yield lambda server: made.enter_context(
            httpx2.Client(base_url=server.url, follow_redirects=True, trust_env=False)
        )


def both(out, again, program, **options):
    """What the program gives when recorded, and when replayed."""
    with recording(out, **options) as run:
        first = program(run, True)
    assert obstacles(out, "exact") == []
    with replaying(out, again, accept="admissible", **options) as run:
        return first, program(run, False)


def test_values_come_back_with_their_types_and_no_constructor_runs(out, again):
    row = [1]
    values = [
        *((3, [4, (5,)]), {1, 2}, frozenset("a"), {1: "a", (2, 3): None}, {"$py.bytes": "literal"}, [row, row]),
        *(Level.HIGH, Point(1, 2), Line((Point(0, 0), Level.HIGH)), Cart(["book"])),
        *(OrderedDict(b=1, a=2), Counter("aab"), defaultdict(list, a=[1])),
        *(np.arange(4, dtype="f4").reshape(2, 2), np.float64(1.5), np.int8(3), np.array(["a"])),
        Order(prices={7: 1.5}, placed="2026-01-02T03:04:05Z").prices,
        ChatCompletion.construct(**chat([("id", "refund", {})], False)),
        datetime(2026, 1, 2, tzinfo=ZoneInfo("Europe/Paris"), fold=1),
        datetime(2026, 3, 29, 2, 30, tzinfo=ZoneInfo("Europe/Paris")),
        datetime(2026, 1, 2, tzinfo=timezone(timedelta(hours=1), "CET")),
        subprocess.CompletedProcess(("ls",), 0, b"out"),
        Order(prices={7: 1.5}, placed="2026-01-02T03:04:05"),
    ]
    MADE.clear()

    def lie(at) -> tuple:
        return [at]

    def program(run, is_live):
        return [run.tool(lambda at: values[at] if is_live else None)(at) for at in range(len(values))], run.tool(lie)(1)

    first, second = both(out, again, program)
    assert (repr(second), MADE) == (repr(first), [])
    assert second[0][5][0] is second[0][5][1] and second[0][-1] == values[-1]
    assert trajscope("diff", out, again).code == 0


def test_errors_come_back_with_their_class_attributes_and_cause(out, again):
    def program(run, is_live):
        def refuse():
            raise Refused(402, ("no funds",)) from KeyError("card")

        caught = []
        for function in (refuse, lambda: open("absent.txt"), lambda: {}["key"], lambda: json.loads("{")):  # noqa: SIM115
            with pytest.raises(Exception) as error:
                run.tool(function)()
            caught.append(error.value)
        return caught

    first, second = both(out, again, program)
    assert [(type(e), str(e), e.args, vars(e)) for e in second] == [(type(e), str(e), e.args, vars(e)) for e in first]
    assert (second[1].errno, second[1].filename, type(second[0].__cause__)) == (errno.ENOENT, "absent.txt", KeyError)


def test_a_calls_changes_to_its_arguments_and_to_the_global_generator_are_made_again(out, again):
    def program(run, is_live):
        def add(cart, notes, weights):
            assert is_live
            cart.items.append(("book", random.random()))
            notes["old"].reverse()
            del notes["gone"]
            weights *= 2
            return cart

        cart, old, weights = Cart(), [1, 2], np.ones(2)
        items, notes = cart.items, {"old": old, "gone": 1}
        return run.tool(add)(cart, notes, weights) is cart, items, old, notes, weights.tolist(), random.random()

    first, second = both(out, again, program, seed_globals=True)
    assert second == first and first[:1] + first[2:5] == (True, [2, 1], {"old": [2, 1]}, [2, 2])


def test_another_change_to_an_argument_is_a_difference(out, again):
    for path, item in ((out, "book"), (again, "car")):
        with recording(path) as run:
            run.tool(lambda cart, notes, item=item: cart.append(item))([], [])
            run.tool(len)([])
    changing, reading = events_of(out, "observation")
    assert changing["changed_arguments"] == {"cart": ["book"]} and "changed_arguments" not in reading
    assert trajscope("diff", out, again).code == 1


def test_small_changes_and_an_errors_context_come_back(out, again):
    def change(flags, basket):
        flags[0], basket.owner = True, "Ann"
        try:
            {}["key"]
        except KeyError:
            raise Refused(1, ())  # noqa: B904

    def program(run, _):
        flags, basket = [1], Basket()
        with pytest.raises(Refused) as caught:
            run.tool(change)(flags, basket)
        by_column = run.tool(lambda: np.asfortranarray(np.eye(2, 3)))()
        return repr((flags, vars(basket), caught.value.__context__, by_column.ravel("K").tolist()))

    first, second = both(out, again, program)
    assert second == first


@pytest.mark.parametrize(
    "values",
    [
        (Approve(4), Deny(4)),
        (Statement(sql="SELECT"), Statement(sql="DROP")),
        (np.ones(1, "f4"), np.ones(1, "f8")),
        (asdict(Approve(4)), Approve(4)),
        ([1], (1,)),
        ((1,), [1]),
        ({1}, (1,)),
        ([(1,), [1]], [[1], (1,)]),
        ({"1": "a"}, {1: "a"}),
        ({1: "a"}, {"1": "a"}),
    ],
)
def test_values_with_one_json_form_are_told_apart(tmp_path, values):
    for name, value in zip("ab", values, strict=True):
        with recording(tmp_path / f"given-{name}") as run:
            run.tool(lambda value: "ok")([value])
        with recording(tmp_path / f"got-{name}") as run:
            run.tool(lambda value=value: {"decision": value})()
    assert [trajscope("diff", tmp_path / f"{kind}-a", tmp_path / f"{kind}-b").code for kind in ("given", "got")] == [
        1,
        1,
    ]
    with pytest.raises(Diverged, match="classes"), replaying(tmp_path / "given-a", tmp_path / "again") as run:
        run.tool(lambda value: "ok")([values[1]])


def test_the_same_containers_replay_and_compare_as_the_same(out, again):
    def program(run, _):
        rows = run.tool(lambda: [(1, "a"), (2, "b")], name="query")()
        return run.tool(lambda *parts, by: len(parts), name="join")(rows[0], rows[0], {3}, by={1: rows})

    assert both(out, again, program) == (3, 3)
    assert trajscope("diff", out, again).code == 0


@pytest.mark.parametrize("keep", [(), ("bodies",)])
@pytest.mark.parametrize("body", [Query(), "__REDACTED__", {"rows": ["[redacted]"]}])
def test_the_hash_of_a_placeholder_shows_nothing_to_be_the_same(out, again, body, keep):
    for path in (out, again):
        with recording(path, keep=keep) as run:
            run.external(lambda: body, service="ledger")()
            run.tool(abs)(1)
    assert trajscope("diff", out, again).code == 3


@pytest.mark.parametrize(("part", "name"), [("params", "api-version"), ("headers", "anthropic-beta")])
def test_an_apis_version_and_betas_are_part_of_a_request(out, again, tmp_path, server, client, part, name):
    def program(run, value):
        run.client(client(server)).post("/v1/chat/completions", json={"model": "m"}, **{part: {name: value}})
        run.tool(abs)(1)

    for path, value in ((out, "2024"), (again, "2025")):
        with recording(path) as run:
            program(run, value)
    assert trajscope("diff", out, again).code == 1
    with pytest.raises(Diverged), replaying(out, tmp_path / "fed") as run:
        program(run, "2025")


def test_a_tool_that_changes_an_earlier_result_rejects_exact_but_the_program_may(out, again):
    order = {"items": [], "state": "open"}
    for path, is_by_tool in ((out, True), (again, False)):
        with recording(path) as run:
            found = run.tool(lambda: order, name="find")()
            found["state"] = "seen"
            run.tool(lambda given: given["items"].append(1), name="add")(found)
            run.tool(lambda is_changing: order["items"].clear() if is_changing else None, name="refund")(is_by_tool)
    assert ["an earlier call had returned" in obstacle for obstacle in obstacles(out, "exact")] == [True]
    assert obstacles(again, "exact") == []


def local_class():
    @dataclass
    class Inner:
        pass

    return Inner()


def fail_with_a_lock():
    raise Refused(1, threading.Lock())


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (lambda query: "ok", [{"in": Query()}], "was given a Query"),
        (local_class, [], "first loaded inside a wrapped call"),
        (lambda: PurePosixPath("a"), [], "PurePosixPath cannot be rebuilt"),
        (lambda: np.array([None]), [], "cannot be rebuilt"),
        (fail_with_a_lock, [], "lock cannot be rebuilt"),
        (lambda: Order(prices=1), [], "ValidationError cannot be rebuilt"),
        (lambda numbers: numbers.append(2), [array.array("i", [1])], "array cannot be rebuilt"),
        (lambda login: "ok", [Login(pin="1234")], "holds a secret"),
    ],
)
def test_what_cannot_come_back_rejects_exact_from_its_step(out, function, arguments, cause):
    with recording(out) as run:
        run.tool(abs)(1)
        try:  # noqa: SIM105
            run.tool(function)(*arguments)
        except (Refused, ValueError):
            pass
    (obstacle,) = obstacles(out, "exact")
    assert cause in obstacle
    assert trajscope("verify", out, "--json").json["runs"][0]["modes"]["exact"]["through_step"] == 1


def edited(out, tmp_path, name, change):
    loose = tmp_path / "loose"
    loose.mkdir()
    for file in ("manifest.json", "events.jsonl"):
        text = (folder_of(out) / file).read_text()
        (loose / file).write_text(change(text) if file == name else text)
    return seal(tmp_path / "edited", loose)


@pytest.mark.parametrize("name", ["this.Cart", "subprocess.Popen"])
def test_a_class_that_a_bundle_names_is_not_imported_and_only_data_is_made(out, again, tmp_path, name, capsys):
    with recording(out) as run:
        run.tool(Cart, name="make")()
    forged = edited(out, tmp_path, "events.jsonl", lambda text: text.replace(f"{__name__}.Cart", name))
    with pytest.raises(Diverged, match=r"not loaded|not plain data"), replaying(forged, again) as run:
        run.tool(Cart, name="make")()
    assert capsys.readouterr().out == ""


def test_replay_and_verify_give_one_verdict_and_take_the_same_references(out, again, tmp_path):
    with recording(out, run_id="first") as run:
        run.tool(abs)(1)
    odd = edited(out, tmp_path, "manifest.json", lambda text: json.dumps(json.loads(text) | {"started": [1]}))
    assert trajscope("verify", odd, "--json").json["runs"][0]["modes"]["exact"]["verdict"] == "undetermined"
    with pytest.raises(NotAdmissible, match="undetermined"), replaying(odd, again, accept="admissible"):
        pass
    with pytest.raises(RecordingError, match="holds no run"), replaying(f"{out}#first@{'0' * 12}", again):
        pass
    trajscope("report", out, "-o", tmp_path / "report.json")
    digest = (tmp_path / "report.json").read_text().partition('"content_sha256": "')[2][:12]
    with replaying(f"{out}#first@{digest}#step=1", again) as run:
        assert run.tool(abs)(1) == 1


def test_concurrent_results_come_in_the_recorded_order(out, again):
    async def pause(seconds):
        await asyncio.sleep(seconds)
        return seconds

    async def race(tool):
        return [await done for done in asyncio.as_completed([asyncio.create_task(tool(s)) for s in (0.2, 0, 0.1)])]

    def program(run, _):
        wait = run.tool(lambda seconds: time.sleep(seconds) or seconds)
        with ThreadPoolExecutor(2) as pool:
            by_thread = [done.result() for done in as_completed([pool.submit(wait, s) for s in (0.2, 0.05)])]
        return asyncio.run(race(run.tool(pause))), by_thread

    assert both(out, again, program) == (([0, 0.1, 0.2], [0.05, 0.2]),) * 2


def test_what_happens_within_a_tool_or_its_threads_does_not_matter(out, again, server, client):
    def program(run, _):
        http = run.client(client(server))

        def busy():
            socket.create_connection(server.server_address).close()
            with ThreadPoolExecutor(1) as pool:
                return str(uuid.uuid4()), pool.submit(lambda: http.get("/stock").text).result()

        return run.tool(busy)()

    first, second = both(out, again, program)
    assert (second, len(server.seen)) == (first, 1)


def test_headers_redirects_and_a_replys_own_bytes_come_back(out, again, server, client):
    def program(run, _):
        http = run.client(client(server))
        moved, reply = http.get("/moved"), http.post("/v1/chat/completions", json={"model": "m"})
        http.post("/upload", files={"file": b"content"})
        return moved.text, moved.url, dict(moved.headers), len(moved.history), reply.text, dict(reply.headers)

    first, second = both(out, again, program, keep="bodies")
    assert (second, first[2]["remaining"], len(server.seen)) == (first, "99", 4)


def test_a_cookie_is_left_out_and_says_so(out, server, client):
    with recording(out, keep="bodies") as run:
        run.client(client(server)).get("/login")
    assert b"a=b" not in content_of(out) and "a header was left out" in obstacles(out, "exact")[0]


@pytest.mark.parametrize("part", ["data", "files", "params", "headers"])
def test_another_body_query_or_header_is_another_request(out, again, server, client, part):
    with recording(out, keep="bodies") as run:
        run.client(client(server)).post("/refunds", **{part: {"candidate": "40"}})
    with pytest.raises(Diverged), replaying(out, again) as run:
        run.client(client(server)).post("/refunds", **{part: {"candidate": "41"}})


def test_traffic_around_the_recorder_is_a_gap_and_an_exact_replay_sends_none(tmp_path, server, client, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with recording(tmp_path / "quiet"):
        pass
    older = client(server)
    older.get("/stock")
    with socket.create_connection(server.server_address) as open_already:
        ways = [
            lambda: older.get("/stock"),
            lambda: urlopen(server.url).close(),
            lambda: socket.create_connection(server.server_address).close(),
            lambda: open_already.sendall(b"G"),
        ]
        for number, send in enumerate(ways):
            with recording(tmp_path / f"loud-{number}"):
                send()
            assert "went around the recorder" in obstacles(tmp_path / f"loud-{number}", "exact")[0]
            server.seen.clear()
            with pytest.raises(Diverged, match="unrecorded"), replaying(tmp_path / "quiet", tmp_path / str(number)):
                send()
            assert server.seen == []
    assert "connect" not in vars(socket.socket)


def test_an_exact_replay_starts_no_child_that_could_send(out, again, tmp_path):
    with recording(out):
        subprocess.run([sys.executable, "-c", ""], check=True)
    assert verdicts(out)["exact"] == "undetermined"
    with pytest.raises(Diverged, match="a child process"), replaying(out, again):
        subprocess.run([sys.executable, "-c", "open('started', 'w')"], cwd=tmp_path, check=True)
    assert not (tmp_path / "started").exists()


def test_a_shared_clients_other_users_stay_out_of_the_record(out, again, server, client):
    http = client(server)

    def ask(text):
        http.post("/v1/chat/completions", json={"model": "m", "messages": [{"role": "user", "content": text}]})

    def other_run():
        with recording(again) as run:
            run.client(http)
            ask("second run")

    with ThreadPoolExecutor(1) as stranger:
        stranger.submit(int).result()
        with recording(out) as run, ThreadPoolExecutor(1) as own:
            run.client(http)
            own.submit(ask, "our worker").result()
            stranger.submit(other_run).result()
            assert not events_of(out, "gap")
            stranger.submit(ask, "another customer").result()
    said = [
        [call["input"]["messages"][0]["content"] for call in events_of(path, "model_call")] for path in (out, again)
    ]
    assert (said, len(events_of(out, "gap"))) == ([["our worker"], ["second run"]], 1)


@pytest.mark.parametrize("name", ["refund", "pay"])
def test_a_wrapped_tool_is_one_step_beside_those_read_from_traffic(out, again, server, client, monkeypatch, name):
    def program(run, _):
        http = run.client(client(server))
        monkeypatch.setattr(raw_agent, "post", lambda way, path, body: http.post(path, json=body).content)
        return raw_agent.work(refund=run.tool(raw_agent.refund, name=name))

    both(out, again, program)
    assert [action["name"] for action in events_of(out, "action")] == ["look_up", "look_up", name]
    assert (trajscope("diff", out, again).code, len(server.seen)) == (0, 3)


def test_calls_and_results_that_a_framework_tells_in_words_are_steps(out, server, client):
    history = [{"role": "user", "content": "Refund."}]
    with recording(out) as run:
        http = run.client(client(server))
        for _ in range(2):
            reply = http.post("/v1/chat/completions", json={"model": "m", "messages": history, "tools": ["look_up"]})
            call = reply.json()["choices"][0]["message"]["tool_calls"][0]
            history += [{"role": "assistant", "content": str(call)}, {"role": "user", "content": f"{call['id']}: 40"}]
    assert [event["output"] for event in events_of(out, "observation")] == ["…: 40"] * 2


def test_a_fault_in_the_recorder_is_a_gap_and_the_agent_goes_on(out, server, client, monkeypatch):
    def fail(*_):
        raise ZeroDivisionError("a bug")

    with recording(out) as run:
        http = run.client(client(server))
        assert run.check(lambda: np.ones(2))().tolist() == [1, 1]
        http.post("/v1/chat/completions", json={"model": "m"})
        monkeypatch.setattr(answers, "Arguments", fail)
        monkeypatch.setattr("viewer.record.traffic.request.Request.credentials", fail)
        monkeypatch.setattr("viewer.record.replies.read_traffic", fail)
        assert (run.tool(abs)(-1), http.get("/stock").text) == (1, "five")
    assert sum("the recorder failed" in gap["note"] for gap in events_of(out, "gap")) == 3
    assert "Steps could not be read" in manifest_of(out)["gaps"][0]["note"]
    assert verdicts(out)["exact"] == "rejected"


def test_each_calls_parameters_are_in_the_record(out, again, server, client):
    asked = {"tool_choice": "none", "response_format": {"type": "json_object"}}
    with recording(out) as run:
        run.client(client(server)).post("/v1/chat/completions", json={"model": "m", **asked})
    with recording(again) as run:
        run.model(lambda **_: "", parameters={"top_k": 1})(**asked)
        run.model(lambda **_: "", parameters={"top_k": 2})(**asked)
    assert manifest_of(out)["models"]["main"]["parameters"] == asked
    assert manifest_of(again)["models"]["main"]["parameters"] == asked | {"top_k": 1}
    assert [call.get("parameters") for call in events_of(again, "model_call")] == [None, {"top_k": 2}]


def test_the_classes_that_an_untyped_recording_names_are_still_checked(out, again):
    # As a replay of a version 1 recording is.
    with recording(out) as run:
        run._session.manifest["capture"]["typed"] = False
        run.tool(lambda value: "ok")(Approve(4))
    with pytest.raises(Diverged, match="classes"), replaying(out, again) as run:
        run.tool(lambda value: "ok")(Deny(4))
