import pytest

from tests.support import ABSENT, batch, call, calls, reference_events, trajscope, write_run
from viewer.compare.alignment import moved_steps
from viewer.compare.pair import compare
from viewer.compare.shown import candidate_drift, earliest_shown_differently, explanation
from viewer.compare.steps import all_differences
from viewer.graph.match import Matching, MatchRule
from viewer.present.sentences import split_sentence

GAP = {"type": "gap", "what": "events", "why": "damaged"}


def said(text, role="user"):
    return [{"type": "message", "role": role, "text": text}]


def cut(name, output="o"):
    action, result = call(name, output=output)
    return [action, result | {"truncated": True}]


@pytest.fixture
def diff(tmp_path):
    def run(a, b, *options, changes=None):
        first, second = write_run(tmp_path / "a", a), write_run(tmp_path / "b", b, changes)
        text, as_json = (trajscope("diff", first, second, *options, *more) for more in ([], ["--json"]))
        assert text.code == as_json.code
        return as_json.code, as_json.json, text.out

    return run


@pytest.mark.parametrize(
    ("a", "b", "changes", "code", "shared", "fork"),
    [
        (calls("xy"), calls("xy"), None, 0, "transcript", None),
        (calls("xy"), calls("xy"), {"models.main.parameters.top_p": 1}, 1, "transcript", None),
        (calls("xy"), calls("xy"), {"task.seed": "8"}, 1, "nothing", None),
        (calls("xy"), calls("zy"), None, 1, "start", {"step": 1, "kind": "action"}),
        (calls("xy"), calls("xz"), None, 1, "prefix", {"step": 2, "kind": "action"}),
        (calls("xy"), calls("x"), None, 1, "prefix", {"step": 2, "kind": "end"}),
        (calls("xy"), [*calls("x"), GAP], None, 3, "prefix", {"step": 2, "kind": "gap"}),
        (call("x"), call("x", output="no"), None, 1, "actions", None),
        (call("x"), call("x", accepted=False), None, 1, "actions", None),
        (call("x"), cut("x"), None, 3, "actions", None),
        (cut("x"), cut("x"), None, 3, "actions", None),
        (call("x"), call("x")[:1], None, 3, "actions", None),
        (call("x"), call("x"), {"gaps": [{"what": "events", "why": "not retained"}]}, 3, "actions", None),
        (
            call("x", {"q": "long"}),
            call("x", {"q": "lo"}, truncated=True),
            None,
            3,
            "start",
            {"step": 1, "kind": "gap"},
        ),
        (calls("xyz"), batch("zxy"), None, 0, "transcript", None),
        (said("hi") + call("x"), said("ho") + call("x"), None, 1, "transcript", None),
        (said("hi", "agent") + call("x"), said("ho", "agent") + call("x"), None, 0, "transcript", None),
    ],
)
def test_what_runs_share_and_the_exit_code(diff, a, b, changes, code, shared, fork):
    found, content, _ = diff(a, b, changes=changes)
    assert (found, content["shared"], content["fork"]) == (code, shared, fork)


def test_a_missing_run_is_exit_2(tmp_path):
    outcome = trajscope("diff", write_run(tmp_path / "a"), tmp_path / "nowhere", "--json")
    assert outcome.code == 2
    assert "nowhere" in outcome.json["problems"][0]["file"]


@pytest.mark.parametrize(
    ("rule", "fork"),
    [("messages", (2, "result")), ("result", (3, "result")), ("action", (4, "action")), ("tool", (5, "action"))],
)
def test_each_rule_parts_runs_at_its_own_step(diff, rule, fork):
    def events(word):
        return call("a") + said(word) + call("b") + call("c", output=word) + call("d", {"q": word}) + call(word)

    _, content, text = diff(events("one"), events("two"), "--match", rule)
    assert (content["fork"]["step"], content["fork"]["kind"]) == fork
    assert content["match"] == rule
    assert f"match: {rule} · no masks" in text


def test_key_order_call_ids_times_and_json_text_do_not_count(diff):
    b = [
        {"type": "action", "id": 9, "time": "later", "name": "x", "arguments": '{"b": 2.0, "a": 1}'},
        {"type": "observation", "id": 9, "output": "ok"},
    ]
    assert diff(call("x", {"a": 1, "b": 2}), b)[0] == 0


@pytest.mark.parametrize("rule", MatchRule)
@pytest.mark.parametrize("other", [batch("yx"), calls("yx")])
def test_a_batch_has_no_order_under_any_rule(make, rule, other):
    comparison = compare(make(said("go") + batch("xy")), make(said("go") + other), Matching(rule))
    assert (comparison.prefix, comparison.fork) == (2, None)


def test_a_message_before_a_batch_still_counts(make):
    comparison = compare(make(said("go") + batch("xy")), make(said("stop") + batch("yx")), Matching(MatchRule.MESSAGES))
    assert comparison.prefix == 0


def test_replies_are_the_steps_of_runs_without_actions(make):
    a, b = (make(said("hello", "agent") + said("?") + said(last, "agent")) for last in ("yes", "no"))
    comparison = compare(a, b, Matching(MatchRule.TOOL))
    assert comparison.fork.step == 2
    assert [item.path for item in all_differences(a, 2, b, 2)] == ["reply"]


def test_alignment_passes_an_inserted_retry_and_rejoins(make):
    comparison = compare(make(calls("abcd")), make(calls("abbcd")), Matching())
    assert [tuple(row) for row in comparison.alignment] == [
        (1, 1, True), (2, 2, True), (None, 3, False), (3, 4, True), (4, 5, True)
    ]  # fmt: skip
    assert comparison.rejoins == [(3, 4, True)]
    assert split_sentence(comparison) == (
        "The split: a different action. They rejoin at step 3 of A and step 4 of B, and share 2 more steps."
    )


def test_a_reordered_call_is_recognised_as_moved(make):
    a, b = make(calls("axbcd")), make(calls("abcxd"))
    rows = compare(a, b, Matching()).alignment
    assert moved_steps(rows, a.transcript.steps, b.transcript.steps, MatchRule.ACTION) == {2: 4}


def test_a_step_differs_in_arguments_results_prompts_and_replies(make):
    def events(word):
        prompt = {"type": "model_call", "input": [{"content": word}]}
        return [prompt, *said(word, "assistant"), *call("x", {"q": [word]}, output=f'{{"n": "{word}"}}')]

    found = all_differences(make(events("one")), 1, make(events("two")), 1)
    paths = ["arguments.q[0]", "result.output.n", "messages.agent[0]", "prompts[0][0].content"]
    assert [(item.path, item.a, item.b) for item in found] == [(path, "one", "two") for path in paths]


def test_a_result_that_differs_only_in_layout_is_still_shown(make):
    a, b = make(call("x", output='{"a":1,"b":2}')), make(call("x", output='{"b":2,"a":1}'))
    assert [item.path for item in all_differences(a, 1, b, 1)] == ["result.output"]


def retrieved(document):
    return [{"type": "retrieval", "documents": [document]}]


@pytest.mark.parametrize(
    ("events", "what", "step"),
    [
        (lambda w: said("hi") + call("a", output=w) + said(w) + call(w), "the result of a", 1),
        (lambda w: said("hi") + call("a") + said(w) + call("b", output=w) + call(w), "the user message", 2),
        (lambda w: call("a") + said(w) + call(w), "the user message", 2),
        (lambda w: call("a") + retrieved(w) + call(w), "the retrieved documents", 2),
        (lambda w: [{"type": "model_call", "input": w}, *call(w)], "the model's first input", 1),
        (lambda w: said(w, "agent") + call("a") + call(w, output=w) + said(w), None, None),
        (lambda w: cut("a", w) + call(w), None, None),
    ],
)
def test_the_earliest_thing_shown_differently_before_the_fork(make, events, what, step):
    shown = earliest_shown_differently(compare(make(events("one")), make(events("two")), Matching()))
    assert (shown and shown.what, shown and shown.step) == (what, step)


def test_a_changed_tool_schema_was_shown_from_the_start(make):
    comparison = compare(make(call("a")), make(call("b"), {"agent.tools.refund.amount": "string"}), Matching())
    assert explanation(comparison, earliest_shown_differently(comparison)) == [
        "The earliest thing the agents were shown differently is the tool schemas, from the start.",
        "Drift that could explain it: agent.tools.refund.amount.",
    ]


@pytest.mark.parametrize(("output", "first"), [("ok", "models"), ("other", "environment")])
def test_the_likeliest_drift_depends_on_what_differed_first(make, output, first):
    drifted = {"environment.runtime.python": "3.12", "models.main.parameters.temperature": 1}
    comparison = compare(make(calls("ab")), make(call("a", output=output) + call("c"), drifted), Matching())
    assert candidate_drift(comparison)[0].parts[0] == first


@pytest.mark.parametrize(
    ("changes", "environment"),
    [
        ({}, "same"),
        ({"environment.runtime.packages.numpy": "2"}, "drifted"),
        ({"environment.runtime": ABSENT}, "unknown"),
    ],
)
def test_environment(diff, changes, environment):
    assert diff(None, None, changes=changes)[1]["environment"] == environment


def test_equal_environments_without_an_identity_are_unknown(make):
    vague = {"environment": {"repository": {"commit": "main"}}, "task.rules_sha256": ABSENT}
    assert compare(make(None, vague), make(None, vague), Matching()).environment == "unknown"


def test_drift_within_one_run_is_marked_at_its_step_and_is_not_the_same(diff):
    events = reference_events()
    events[8:8] = [
        {"type": "model_call", "model": "main", "served": "gpt-4o-2024-11-20", "fingerprint": "fp_0001"},
        {"type": "transition", "path": "environment.policy.effective.network_profile", "before": "a", "after": "b"},
    ]
    code, content, text = diff(None, events)
    assert (code, content["drift"], content["environment"]) == (1, [], "drifted")
    assert {(item["run"], item["step"], item["category"], item["path"]) for item in content["mid_run_drift"]} == {
        ("b", 3, "algorithm", "models.main.served"),
        ("b", 3, "environment", "environment.policy.effective.network_profile"),
    }
    assert "[A] within B, at step 3: models.main.served changed from gpt-4o-2024-08-06 to gpt-4o-2024-11-20" in text


def test_long_texts_are_shown_word_by_word_and_cannot_steer_the_terminal(diff):
    filler = "and so on " * 30
    _, _, text = diff(call("x", {"q": f"{filler}red {filler}"}), call("x", {"q": f"{filler}\x1b[2Jblue {filler}"}))
    assert "[-red-]{+\\x1b[2Jblue+}" in text
    assert "\x1b" not in text
