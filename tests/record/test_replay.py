import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest
from pydantic import BaseModel

from tests.record.support import STATED, compared, events_of, folder_of, manifest_of, recording, replaying, verdicts
from tests.support import LOOSE_RUN, SAMPLES, seal, trajscope
from viewer.record import Diverged, NotAdmissible, RecordingError

PINNED = "gpt-4o-2024-08-06"


@dataclass
class Order:
    number: int
    placed: datetime


class Reply(BaseModel):
    model: str
    word: str


class Refused(LookupError):
    def __init__(self, code, reason):
        super().__init__(f"{code} {reason}")


def agent(run, calls, words="abcd", model=PINNED):
    """Asks the model for a word and hands it to a tool, once for each of `words`. `calls` lists what really ran."""
    spoken = []

    def complete(said, model) -> Reply:
        calls.append("model")
        return Reply(model=model, word=words[len(said)])

    def say(word):
        calls.append(word)
        return word.upper()

    complete, say = run.model(complete), run.tool(say)
    while len(spoken) < len(words):
        spoken.append(say(complete(spoken, model).word))
    return "".join(spoken)


def every_boundary(run, is_live):
    def live(value):
        assert is_live
        return value

    def find(number) -> tuple[Order, bytes]:
        run.random("inner").random()
        run.message("agent", "looking")
        run.artifact("note", "kept")
        run.tool(lambda: live(1), name="nested")()
        return live((Order(number, datetime(2026, 1, 2)), b"\xff"))

    def refuse():
        raise Refused(live(403), "no")

    seen = [run.tool(find)(7), run.random("inner").random(), run.numpy("outer").integers(100)]
    seen += [run.clock(datetime.now)(), run.retrieval(lambda query: live(["d1"]), index="i", version="1")("q")]
    seen += [run.external(live, service="s")(value) for value in ("text", b"\0", {"a": [1.5]})]
    seen += [run.policy(live)(False), run.check(live)(True)]
    try:
        run.tool(refuse)()
    except Refused as error:
        seen.append(str(error))
    return seen


@pytest.fixture
def original(out):
    with recording(out, run_id="original") as run:
        agent(run, [])
    return out


def test_exact_feeds_back_every_value_and_joins_the_tree(out, again, tmp_path):
    with recording(out, run_id="original", keep="bodies") as run:
        first = every_boundary(run, is_live=True)
    for origin, destination in ((out, again), (again, tmp_path / "third.zip")):
        with replaying(origin, destination) as run:
            assert every_boundary(run, is_live=False) == first
        outcome = trajscope("diff", out, destination, "--json", "--match", "messages")
        assert (outcome.code, outcome.json["shared"], outcome.json["drift"]) == (0, "transcript", [])
    assert set(verdicts(again).values()) == {"admissible"}
    assert manifest_of(again)["replay_of"].items() >= {"run_id": "original", "mode": "exact"}.items()
    assert [len(tree["runs"]) for tree in trajscope("tree", out, again, "--json").json["trees"]] == [2]


def test_values_come_back_as_they_were(out, again):
    values = [{"$date": "2026-01-02"}, date(2026, 1, 2), Decimal("1.10"), UUID(int=5), Path("a"), 2**80, "\ud800", None]
    with recording(out) as run:
        run.tool(lambda: values)()
    with replaying(out, again) as run:
        assert run.tool(lambda: None)() == values


def test_a_run_recorded_by_version_1_replays(again):
    with replaying(SAMPLES / "recorded-v1.trajbundle", again, accept="admissible") as run:
        seen = every_boundary(run, is_live=False)
        assert agent(run, None) == "ABCD"
    assert seen[0] == (Order(7, datetime(2026, 1, 2)), b"\xff")
    assert seen[-6:] == ["text", b"\0", {"a": [1.5]}, False, True, "403 no"]


def test_exact_stops_at_the_first_other_request_even_if_the_agent_catches_errors(out, again):
    with recording(out) as run:
        for word in "abc":
            run.tool(str.upper, name="say")(word)
    ran = []
    with (
        pytest.raises(Diverged, match=r'step 2: expected .*"b".*, found .*"c"') as caught,
        replaying(out, again) as run,
    ):
        say = run.tool(lambda self: ran.append(self), name="say")
        for word in "acb":
            with suppress(Exception):
                say(word)
    assert (caught.value.step, caught.value.found["arguments"], ran) == (2, {"self": "c"}, [])
    assert (manifest_of(again)["outcome"]["status"], len(events_of(again, "action"))) == ("error", 1)
    with pytest.raises(RecordingError, match="no live call"):
        say("later")


@pytest.mark.parametrize(("words", "step", "ended"), [("ab", 3, "found"), ("abcde", 5, "expected")])
def test_ending_early_or_late_is_a_divergence(original, again, words, step, ended):
    with pytest.raises(Diverged, match=f"{ended} the end of the run") as caught, replaying(original, again) as run:
        agent(run, None, words)
    assert (caught.value.step, getattr(caught.value, ended)) == (step, None)


def test_another_seed_diverges_at_the_first_draw(out, again):
    with recording(out) as run:
        run.random("a").random()
    with pytest.raises(Diverged, match='"generator": "a"'), replaying(out, again, seed=8) as run:
        run.random("a").random()


def test_concurrent_calls_may_come_in_another_order(out, again):
    async def fetch(number):
        return number * 2

    def work(run, order):
        async def gather():
            return dict(zip(order, await asyncio.gather(*map(run.tool(fetch), order)), strict=True))

        slow = run.tool(lambda number: time.sleep(0.001) or -number, name="slow")
        with run.batch():
            fetched = asyncio.run(gather())
        with run.batch(), ThreadPoolExecutor(3) as pool:
            return fetched, dict(zip(order, pool.map(slow, order), strict=True))

    with recording(out) as run:
        first = work(run, range(9))
    with replaying(out, again) as run:
        assert work(run, range(8, -1, -1)) == first
    assert compared(out, again)["shared"] == "transcript"


def test_a_timeout_around_a_call_happens_again(out, again):
    async def work(recorder):
        async with recorder as run:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(run.tool(asyncio.sleep)(60), 0.01)

    asyncio.run(work(recording(out)))
    asyncio.run(work(replaying(out, again)))
    assert compared(out, again)["shared"] == "transcript"


def test_credentials_are_not_needed_to_match_a_call_or_a_policy(out, again):
    def log_in(password: str):
        return "in"

    with recording(out, policy={"api_key": "first"}) as run:
        run.tool(log_in)("first")
    with replaying(out, again, mode="live", policy={"api_key": "second"}) as run:
        run.tool(log_in)("second")
    assert events_of(again, "action")[0]["replayed"] is True
    manifest = manifest_of(again)
    assert manifest["agent"]["tools"] == {"log_in": {"password": "str"}}
    assert manifest["environment"]["policy"] == {"effective": {"api_key": "[redacted]"}}


def test_one_tasks_own_order_is_held_to(out, again):
    async def work(recorder, order):
        async def fetch(number):
            return number

        async def in_order(tool):
            return [await tool(number) for number in order]

        async with recorder as run:
            await asyncio.create_task(in_order(run.tool(fetch)))

    asyncio.run(work(recording(out), [1, 2]))
    with pytest.raises(Diverged, match="step 1"):
        asyncio.run(work(replaying(out, again), [2, 1]))


@pytest.mark.parametrize(
    ("options", "words", "calls", "spoken"),
    [
        ({}, "abcd", ["model"] * 4, "ABCD"),
        ({}, "axcd", ["model", "model", "x", "model", "c", "model", "d"], "AXCD"),
        ({"from_step": 3}, "xxcz", ["model", "model", "z"], "ABCZ"),
        ({"from_step": 4, "rerun_tools": True}, "xxxd", ["a", "b", "c", "model", "d"], "ABCD"),
    ],
)
def test_live_calls_the_model_from_a_step_and_tools_once_off_the_record(original, again, options, words, calls, spoken):
    made = []
    with replaying(original, again, mode="live", **options) as run:
        assert agent(run, made, words, model="gpt-4o-2024-11-20") == spoken
    assert made == calls
    assert manifest_of(again)["replay_of"]["from_step"] == options.get("from_step", 1)
    assert manifest_of(again)["models"]["main"]["served"] == "gpt-4o-2024-11-20"
    (tree,) = trajscope("tree", original, again, "--json").json["trees"]
    parted = [at for at, (a, b) in enumerate(zip("ABCD", spoken, strict=True)) if a != b]
    assert [fork["after_step"] for fork in tree["forks"]] == parted[:1]


def refused(origin, again, message, kind=NotAdmissible, **options):
    with pytest.raises(kind, match=message), replaying(origin, again, **options):
        pytest.fail("the agent ran")
    assert not again.exists()


def test_other_code_or_another_policy_is_not_admissible(original, again):
    repository = STATED["environment"]["repository"] | {"commit": "f" * 40}
    moved = STATED["environment"] | {"repository": repository}
    refused(original, again, "exact replay is rejected.*commit", environment=moved)
    refused(original, again, "live replay is rejected.*scope", mode="live", policy={"scope": "admin"})
    with replaying(original, again, environment=moved, accept="rejected") as run:
        agent(run, None)
    assert manifest_of(again)["replay_of"]["verdict"] == "rejected"


def test_a_floating_model_a_body_not_kept_and_unclaimed_boundaries(out, again, tmp_path):
    with recording(out) as run:
        agent(run, [], model="gpt-4o")
        run.external(lambda: "private", service="crm")()
    refused(out, again, "floating", mode="live")
    refused(out, again, "exact replay is rejected")
    with pytest.raises(RecordingError, match="no answer kept whole"), replaying(out, again, accept="rejected") as run:
        agent(run, None, model="gpt-4o")
        run.external(lambda: pytest.fail("a live call"), service="crm")()
    with recording(tmp_path / "partial", boundaries=None) as run:
        agent(run, [])
    refused(tmp_path / "partial", tmp_path / "none", "undetermined", accept="admissible")


def test_a_broken_seal_is_never_replayed(original, again):
    events = folder_of(original) / "events.jsonl"
    events.write_bytes(events.read_bytes().replace(b'"B"', b'"Z"'))
    refused(original, again, "the seal is broken", accept="rejected")


def test_a_bad_origin_is_named(original, again, tmp_path):
    (tmp_path / "text").write_text("no")
    both = seal(tmp_path / "both.zip", original, LOOSE_RUN)
    for origin, message in (
        (tmp_path / "missing", "missing: no such file"),
        (tmp_path / "text", "text: "),
        (LOOSE_RUN, "is not a bundle"),
        (both, "name one as PATH#RUN_ID"),
        (f"{both}#refund-0001", "was not made by viewer.record"),
    ):
        refused(origin, again, message, RecordingError)
    refused(original, again, "from 1 to 4", RecordingError, mode="live", from_step=5)
    refused(original, original / "inside", "part of the evidence", RecordingError)
    with replaying(f"{both}#original", again) as run:
        assert agent(run, None) == "ABCD"


def test_a_newer_recorders_run_is_refused(original, again, tmp_path):
    loose, manifest = tmp_path / "loose", manifest_of(original)
    loose.mkdir()
    manifest["capture"]["recorder"] = "trajscope.record/2"
    (loose / "manifest.json").write_text(json.dumps(manifest))
    (loose / "events.jsonl").write_bytes((folder_of(original) / "events.jsonl").read_bytes())
    refused(seal(tmp_path / "newer", loose), again, "upgrade trajscope", RecordingError)


def test_a_tools_own_threads_are_skipped_with_it_when_they_carry_its_context(out, again):
    def work(run):
        inner = run.tool(abs)

        def fan_out():
            with ThreadPoolExecutor(2) as pool:
                return [pool.submit(copy_context().run, inner, number).result() for number in (-1, -2)]

        return run.tool(fan_out)()

    with recording(out) as run:
        work(run)
    with replaying(out, again) as run:
        assert work(run) == [1, 2]
    assert compared(out, again)["shared"] == "transcript"
