"""Everything recorded is compared, unless it is noise. What proves nothing is neither the same nor different."""

import copy
import json
from hashlib import sha256

import pytest

from tests.support import ABSENT, batch, call, calls, manifest, reference_events, trajscope, write_run
from viewer.assets import asset
from viewer.compare import noise
from viewer.compare.pair import Sameness, compare
from viewer.graph.drifted import certain_drift
from viewer.graph.match import Matching, MatchRule

SAME, DIFFERENT, UNKNOWN = 0, 1, 3
ALIAS, SNAPSHOT, LATER = "gpt-4o", "gpt-4o-2024-08-06", "gpt-4o-2024-11-20"


@pytest.fixture
def diff(tmp_path):
    def run(a, b, *options, in_a=None, in_b=None):
        folders = write_run(tmp_path / "a", a, in_a), write_run(tmp_path / "b", b, in_b)
        return trajscope("diff", *folders, "--json", *options)

    return run


def asked(*messages, reply="ok", **request):
    body = {"model": SNAPSHOT, "messages": [{"role": role, "content": text} for role, text in messages]} | request
    return {"type": "model_call", "model": "main", "input": body, "output": reply}


EVERY_KIND = [
    *reference_events(),
    asked(("system", "Be careful."), ("user", "Refund?"), temperature=0, tools=[{"name": "x", "maximum": 5}])
    | {"served": SNAPSHOT, "endpoint": "/v1", "status": 200, "duration": 1.5, "cost": 0.1},
    {"type": "action", "id": "d", "name": "delegate", "arguments": {"to": "helper"}, "cwd": "/app"},
    {"type": "action", "id": "e", "parent": "d", "name": "ls", "arguments": {"path": "."}, "accepted": True},
    {"type": "observation", "id": "e", "parent": "d", "output": "a.py"},
    {"type": "observation", "id": "d", "output": "done", "exit_code": 0},
    {"type": "transition", "path": "environment.flags.beta", "before": False, "after": True},
    {"type": "entropy_bypass", "source": "uuid", "site": "agent.py:3", "critical": True},
    {"type": "retrieval", "index": "kb", "index_version": "1", "query": "q", "documents": ["d"]},
    {"type": "hosted_tool", "kind": "web_search", "content": {"query": "refunds"}},
    {"type": "artifact", "name": "fix.patch", "content": "+ 1"},
]
# Written out here, and not taken from the code, so that the list cannot grow unnoticed.
NOISE_IN_ANY_EVENT = {"seq", "id", "parent", "time", "duration", "usage", "cost"}
NOISE_IN_MANIFEST = {("format",), ("run_id",), ("started",), ("task", "name")}
NOISE_IN_CAPTURE = {"reason", "sample_rate", "watched"}


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path


def edits(whole, path):
    """A copy with that field changed, and one with it left out."""
    for is_removed in (False, True):
        edited = holder = copy.deepcopy(whole)
        for key in path[:-1]:
            holder = holder[key]
        old = holder.pop(path[-1]) if is_removed else holder[path[-1]]
        if not is_removed:
            holder[path[-1]] = not old if type(old) is bool else old + 1 if type(old) in (int, float) else f"{old}x"
        yield edited, is_removed


def test_no_one_field_of_any_event_changes_unnoticed_but_noise(make):
    original = make(EVERY_KIND)
    assert compare(original, make(EVERY_KIND), Matching()).sameness is Sameness.SAME
    for path in leaves(EVERY_KIND):
        event, field = EVERY_KIND[path[0]], path[1]
        is_words = (event["type"], field) == ("model_call", "output") or (event.get("role"), field) == ("agent", "text")
        is_noise = field in NOISE_IN_ANY_EVENT or (event["type"], field) == ("clock", "value")
        for events, is_removed in edits(EVERY_KIND, path):
            # These tie events together, so changing one alone damages the record.
            if field in ("id", "parent"):
                continue
            # Left out, these mean accepted and no arguments.
            if is_removed and (field == "accepted" or (event["type"], event[field]) == ("action", {})):
                continue
            other = make(events)
            is_same = compare(original, other, Matching()).sameness is Sameness.SAME
            assert is_same == (is_noise or is_words), (path, is_removed)
            if is_words:
                assert compare(other, original, Matching()).messages_differ, path
                assert compare(other, original, Matching(MatchRule.MESSAGES)).sameness is Sameness.DIFFERENT, path


def test_no_unknown_field_is_added_to_any_event_unnoticed(make):
    original = make(EVERY_KIND)
    for at, event in enumerate(EVERY_KIND):
        other = make([*EVERY_KIND[:at], event | {"novel": 1}, *EVERY_KIND[at + 1 :]])
        assert compare(original, other, Matching()).sameness is not Sameness.SAME, event


def test_no_one_field_of_the_manifest_changes_unnoticed_but_noise(make):
    whole, original = manifest(), make(calls("x"))
    for path in leaves(whole):
        is_noise = path in NOISE_IN_MANIFEST or (path[0] == "capture" and path[1] in NOISE_IN_CAPTURE)
        for edited, _ in edits(whole, path) if path[0] not in ("format", "run_id") else ():
            other = make(calls("x"), {path[0]: edited.get(path[0], ABSENT)})
            is_same = compare(original, other, Matching()).sameness is Sameness.SAME
            assert is_same == (is_noise or path == ("gaps",)), path


def test_the_manual_lists_the_noise():
    page = asset("docs/comparing.md").read_text(encoding="utf-8")
    fields = noise.EVENT_FIELDS - {"type"} | noise.REQUEST_IDS | set(noise.COMPARED_CAPTURE)
    assert [name for name in sorted(fields) if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("a", "b", "sentence"),
    [
        (asked(("system", "Never over 50.")), asked(("system", "Anything.")), "The system prompt differs at step 2."),
        (asked(temperature=0), asked(temperature=1), "The request's temperature differs at step 2."),
        (asked(), asked(response_format={"type": "json"}), "The response format differs at step 2."),
        (asked(tools=[{"max": 50}]), asked(tools=[{"max": 5000}]), "The tool schemas differ at step 2."),
        (asked(("assistant", "YES")), asked(("assistant", "NO")), "The model's input differs at step 2."),
        (
            asked(reply={"content": [{"type": "tool_use", "id": "1", "name": "pay", "input": {"sum": 4}}]}),
            asked(reply={"content": [{"type": "tool_use", "id": "2", "name": "pay", "input": {"sum": 400}}]}),
            "The model's tool calls differ at step 2.",
        ),
        (
            {"type": "check", "name": "tests", "passed": True},
            {"type": "check", "name": "tests", "passed": False},
            "The check tests differs at step 2.",
        ),
        (
            asked(reply={"choices": [{"message": {"content": "Yes."}, "finish_reason": "stop"}]}),
            asked(reply={"choices": [{"message": {"content": "Y"}, "finish_reason": "content_filter"}]}),
            "The model call's ending differs at step 2.",
        ),
        ({"type": "artifact", "name": "log", "content": "x"}, None, "Only A has the artifact log at step 2."),
        (None, asked(), "Only B has the model call at step 2."),
    ],
)
def test_a_difference_is_named_with_its_step(diff, tmp_path, a, b, sentence):
    outcome = diff(*([*call("x"), *filter(None, [event]), *call("y")] for event in (a, b)))
    [found] = outcome.json["differences"]
    assert (outcome.code, outcome.json["sameness"], found["step"]) == (DIFFERENT, "different", 2)
    assert found["sentence"] == sentence
    assert sentence[1:] in outcome.json["summary"]
    assert sentence in trajscope("diff", tmp_path / "a", tmp_path / "b").out
    assert trajscope("report", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "report.md").code == 0
    assert sentence in (tmp_path / "report.md").read_text().replace("\\", "")


def conversation(run, words, order="xy", is_batch=True, result="ok"):
    """Two calls, as an agent on OpenAI's API makes them, with ids and words of this run's own."""
    history, events = [{"role": "user", "content": "Go."}], []

    def ask(names):
        asks = [{"id": run + name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in names]
        message = {"role": "assistant", "content": words, "tool_calls": asks}
        reply = {"id": run, "created": len(run), "choices": [{"message": message}]}
        request = {"model": SNAPSHOT, "messages": list(history), "user": run}
        events.append({"type": "model_call", "model": "main", "input": request, "output": reply})
        history.append(message)

    for names in [order] if is_batch else order:
        ask(names)
        events += batch(names, names)
        history += [{"role": "tool", "tool_call_id": run + name, "content": result} for name in names]
    ask("")
    return events


@pytest.mark.parametrize(
    ("other", "by_default", "by_messages"),
    [
        (conversation("other", "Sure."), SAME, SAME),
        (conversation("other", "At once."), SAME, DIFFERENT),
        (conversation("other", "Sure.", order="yx"), SAME, SAME),
        (conversation("other", "Sure.", result="shown otherwise"), DIFFERENT, DIFFERENT),
    ],
)
def test_ids_and_words_are_noise_also_where_later_inputs_repeat_them(diff, tmp_path, other, by_default, by_messages):
    outcome = diff(conversation("one", "Sure."), other)
    assert (outcome.code, outcome.json["messages_differ"]) == (by_default, by_default != by_messages)
    assert trajscope("diff", tmp_path / "a", tmp_path / "b", "--match", "messages").code == by_messages


def test_calls_made_one_by_one_ask_the_model_more_often_and_are_the_same(diff):
    assert diff(conversation("one", "Sure."), conversation("other", "Well.", is_batch=False)).code == SAME


@pytest.mark.parametrize(
    "part",
    [
        lambda text: {"executableCode": {"code": text}},
        lambda text: {"codeExecutionResult": {"output": text}},
        lambda text: {"type": "mcp_call", "name": "refund", "arguments": "{}", "output": text},
        lambda text: {"type": "mcp_approval_request", "name": "refund", "arguments": text},
        lambda text: {"type": "bash_code_execution_tool_result", "content": {"stdout": text}},
    ],
)
@pytest.mark.parametrize(("other", "code"), [("40", SAME), ("4000", DIFFERENT)])
def test_what_the_provider_ran_is_not_the_models_words(diff, part, other, code):
    def run(name, text):
        return [*call("x"), asked(reply={"content": [part(text) | {"id": name}, {"text": name}]})]

    assert diff(run("one", "40"), run("other", other)).code == code


def test_a_streamed_reply_is_compared_by_its_calls(diff):
    def streamed(amount):
        piece = {"index": 0, "id": f"id{amount}", "function": {"name": "pay", "arguments": f'{{"sum": {amount}}}'}}
        chunk = {"choices": [{"delta": {"tool_calls": [piece]}, "finish_reason": "tool_calls"}]}
        return [*call("x"), asked(reply={"text": "", "stream": f"data: {json.dumps(chunk)}\n\n"})]

    [found] = diff(streamed(4), streamed(400)).json["differences"]
    assert (found["path"], found["a"], found["b"]) == ("model_call.calls[0].arguments.sum", 4, 400)


def test_an_input_that_continues_an_earlier_one_equals_the_same_input_written_out(diff):
    first, then = [{"role": "user", "content": "Go."}], [{"role": "user", "content": "On."}]

    def run(later):
        return [{"type": "model_call", "input": first}, *call("x"), {"type": "model_call", "input": later}]

    assert diff(run(first + then), run({"$continues": 0, "shared": 1, "then": then})).code == SAME


def test_a_reference_equals_the_content_that_it_names(diff):
    contents = "+ 1", {"$artifact": sha256(b"+ 1").hexdigest()}
    assert diff(*([*call("x"), {"type": "artifact", "name": "p", "content": c}] for c in contents)).code == SAME


def test_masks_reach_the_other_events(diff):
    runs = ([asked(("user", f"Ticket req_{n}")), *call("x")] for n in (1, 2))
    assert diff(*runs, "--mask", r"req_\d").code == SAME


@pytest.mark.parametrize(("lane", "code"), [({}, DIFFERENT), ({"task": "thread-1"}, SAME)])
def test_where_an_event_falls_counts_unless_threads_decide_it(diff, lane, code):
    read = {"type": "external_read", "service": "stock", "body": 5} | lane
    assert diff([read, *calls("xy")], [*call("x"), read, *call("y")]).code == code


def test_the_order_of_events_counts(diff):
    decision = {"type": "policy_decision", "operation": "pay", "allowed": True}
    outcome = diff([decision, asked(), *call("x")], [asked(), decision, *call("x")])
    assert (outcome.code, outcome.json["differences"][0]["what"]) == (DIFFERENT, "the order of events")


PLACEHOLDERS = ["[redacted]", "__REDACTED__", "<truncated due to size exceeding limit>", {"$py.object": "Query"}]
PLACES = {
    "argument": lambda value: call("x", {"user": "admin", "password": value}),
    "arguments as text": lambda value: call("x", json.dumps({"password": value})),
    "result": lambda value: call("x", output=value),
    "field of a result": lambda value: call("x", output={"key": value}),
    "message": lambda value: [{"type": "message", "role": "user", "text": value}, *call("x")],
    "reply": lambda value: [{"type": "message", "role": "agent", "text": value}],
    "prompt": lambda value: [asked(("system", value)), *call("x")],
    "model's output": lambda value: [asked(reply=value), *call("x")],
    "artifact": lambda value: [*call("x"), {"type": "artifact", "name": "p", "content": value}],
    "sub-agent": lambda value: [
        {"type": "action", "id": "d", "name": "delegate"},
        *({**event, "parent": "d"} for event in call("x", output=value)),
        {"type": "observation", "id": "d", "output": "done"},
    ],
}


@pytest.mark.parametrize("place", PLACES)
def test_a_placeholder_proves_nothing_on_one_side_or_both(make, place):
    for value in PLACEHOLDERS:
        run = make(PLACES[place](value))
        for other in (make(PLACES[place](value)), make(PLACES[place]("hunter2"))):
            for pair, rule in (((run, other), MatchRule.ACTION), ((other, run), MatchRule.MESSAGES)):
                comparison = compare(*pair, Matching(rule))
                assert (comparison.sameness, bool(comparison.doubts)) == (Sameness.UNDETERMINED, True), (value, rule)


@pytest.mark.parametrize(
    ("a", "b", "code"),
    [
        (call("x", output="grep found [redacted] twice"), call("x", output="grep found [redacted] twice"), SAME),
        (call("x", output="it says __REDACTED__"), call("x", output="it says hello"), DIFFERENT),
        (call("x", {"n": 1, "key": "[redacted]"}), call("x", {"n": 2, "key": "abc"}), DIFFERENT),
        (call("x", {"key": "[redacted]"}, "yes"), call("x", {"key": "abc"}, "no"), DIFFERENT),
        ([*call("x", {"key": "[redacted]"}), *call("y")], [*call("x", {"key": "abc"}), *call("z")], DIFFERENT),
        (call("x", {"cmd": "get [redacted] 1"}, redacted=True), call("x", {"cmd": "get abc 1"}), UNKNOWN),
        (call("x", {"cmd": "get [redacted] 1"}, redacted=True), call("x", {"cmd": "get abc 2"}), DIFFERENT),
    ],
)
def test_a_placeholder_hides_only_itself(diff, a, b, code):
    assert diff(a, b).code == code


def test_a_masked_placeholder_is_noise(diff):
    assert diff(*[call("x", {"key": "[redacted]"})] * 2, "--mask-argument", "key").code == SAME


@pytest.mark.parametrize("what", ["events", "model", "external", "artifact"])
def test_a_run_with_a_gap_is_never_the_same(diff, what):
    events = [*call("x"), {"type": "gap", "what": what, "why": "not read"}]
    outcome = diff(events, events)
    assert (outcome.code, outcome.json["cannot_tell"][0]["why"]) == (UNKNOWN, "gap")


@pytest.mark.parametrize(
    ("path", "a", "b", "code", "environment", "changes"),
    [
        ("task.configuration.cost_limit", 3, ABSENT, UNKNOWN, "unknown", ["only_a"]),
        ("task.configuration.cost_limit", 3, 4, DIFFERENT, "drifted", ["changed"]),
        ("environment.flags", {"a": 1}, {"a": 1, "b": 1}, DIFFERENT, "drifted", ["only_b"]),
        ("environment.policy.effective.key", "[redacted]", "abc", UNKNOWN, "unknown", []),
        ("environment.policy.effective.key", "[redacted]", "[redacted]", UNKNOWN, "unknown", []),
        ("generators.routing.algorithm", "Mersenne_Twister_MT19937", "MT19937", SAME, "same", []),
        ("outcome.status", "success", "failure", DIFFERENT, "same", []),
        ("outcome.status", "success", ABSENT, UNKNOWN, "same", []),
    ],
)
def test_what_a_manifest_shows(diff, path, a, b, code, environment, changes):
    outcome = diff(calls("x"), calls("x"), in_a={path: a}, in_b={path: b})
    found = outcome.code, outcome.json["environment"], [item["change"] for item in outcome.json["drift"]]
    assert found == (code, environment, changes)


@pytest.mark.parametrize(
    ("a", "b", "code", "drifts", "drifts_within"),
    [
        ([ALIAS], [SNAPSHOT], UNKNOWN, False, False),
        ([f"openai/{ALIAS}"], [SNAPSHOT], UNKNOWN, False, False),
        ([ALIAS], [ALIAS], SAME, False, False),
        ([SNAPSHOT], [LATER], DIFFERENT, True, False),
        ([SNAPSHOT, ALIAS], [SNAPSHOT, SNAPSHOT], UNKNOWN, False, False),
        ([ALIAS, SNAPSHOT], [ALIAS, SNAPSHOT], UNKNOWN, False, False),
        ([SNAPSHOT, ALIAS, LATER], [SNAPSHOT] * 3, DIFFERENT, False, True),
    ],
)
def test_an_echoed_alias_is_no_drift(diff, a, b, code, drifts, drifts_within):
    runs = ([event for name in names for event in (asked() | {"served": name}, *call("x"))] for names in (a, b))
    in_a, in_b = ({"models.main.requested": ALIAS, "models.main.served": names[0]} for names in (a, b))
    outcome = diff(*runs, in_a=in_a, in_b=in_b)
    assert (outcome.code, bool(outcome.json["drift"]), bool(outcome.json["mid_run_drift"])) == (
        code,
        drifts,
        drifts_within,
    )


def test_trees_and_pairs_agree_on_what_is_drift(make):
    original = make(calls("x"))
    for path in leaves(manifest()):
        for edited, _ in edits(manifest(), path):
            other = make(calls("x"), **{name: edited.get(name, ABSENT) for name in path[:1]})
            certain = {item.category for item in compare(original, other, Matching()).drift if item.is_certain}
            assert set(certain_drift([original, other])) == certain, path


@pytest.mark.parametrize(
    ("path", "values", "drift"),
    [
        ("models.main.served", (ALIAS, SNAPSHOT), []),
        ("models.main.served", (LATER, SNAPSHOT), ["algorithm"]),
        ("task.configuration.retries", (3, ABSENT), []),
        ("task.configuration.retries", (3, "__REDACTED__"), []),
        ("task.configuration.retries", (3, 4), ["environment"]),
    ],
)
def test_a_fork_is_marked_only_with_drift_that_is_known(tmp_path, path, values, drift):
    for name, value in zip("ab", values, strict=True):
        stated = {} if value is ABSENT else {path: value}
        write_run(tmp_path / "runs" / name, calls(["x", name]), {"models.main.requested": ALIAS} | stated)
    (tree,) = trajscope("tree", tmp_path / "runs", "--json").json["trees"]
    assert [fork["drift"] for fork in tree["forks"]] == [drift]
