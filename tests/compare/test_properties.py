from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import calls
from viewer.cohort.agreement import pairs_of
from viewer.cohort.grid import step_grid
from viewer.compare.pair import compare
from viewer.graph.match import Matching, MatchRule, step_keys
from viewer.graph.merge import build_trees
from viewer.report.json import tree_json

one_call = st.tuples(st.sampled_from("xy"), st.sampled_from([0, 0, 1]), st.sampled_from([0, 0, 0, 1]))
matchings = st.sampled_from([rule for rule in MatchRule if not rule.needs_effects]).map(Matching)


def transcripts(widest):
    turn = st.tuples(st.sampled_from(["", "", "", "hi", "ho"]), st.lists(one_call, min_size=1, max_size=widest))
    return st.lists(turn, min_size=1, max_size=5).map(as_events)


def as_events(turns):
    events = []
    for number, (words, issued) in enumerate(turns):
        events += [{"type": "message", "role": "user", "text": words}] if words else []
        for at, (name, argument, _) in enumerate(issued):
            events.append({"type": "action", "id": at, "batch": number, "name": name, "arguments": {"n": argument}})
        events += [{"type": "observation", "id": at, "output": output} for at, (*_, output) in enumerate(issued)]
    return events


def tree_prefix(tree, a, b):
    fork = tree.parting(a, b)
    return fork.last if fork else a.step_count


@given(transcripts(3), matchings)
def test_a_run_equals_itself(make, events, matching):
    run = make(events)
    comparison = compare(run, run, matching)
    assert (comparison.sameness, comparison.shared, comparison.fork, comparison.drift) == (
        "same",
        "transcript",
        None,
        [],
    )
    assert sorted(comparison.alignment) == [(step, step, True) for step in range(1, run.step_count + 1)]


@given(transcripts(3), transcripts(3), matchings, st.sampled_from([{}, {"agent.version": "9", "agent.new": 1}]))
def test_swapping_the_runs_mirrors_the_result(make, first, second, matching, changes):
    a, b = make(first), make(second, changes)
    there, back = compare(a, b, matching), compare(b, a, matching)
    for name in ("shared", "prefix", "first_result_difference", "environment", "sameness", "messages_differ"):
        assert getattr(there, name) == getattr(back, name)
    assert (there.fork and (there.fork.step, there.fork.kind)) == (back.fork and (back.fork.step, back.fork.kind))
    assert there.alignment == [row.mirrored() for row in back.alignment]
    assert [(item.path, item.a, item.b) for item in there.drift] == [(item.path, item.b, item.a) for item in back.drift]
    assert sorted(row.a for row in there.alignment if row.a) == list(range(1, a.step_count + 1))
    assert sorted(row.b for row in there.alignment if row.b) == list(range(1, b.step_count + 1))


@settings(max_examples=40)
@given(st.lists(transcripts(1), min_size=2, max_size=4), matchings)
def test_without_batches_the_tree_agrees_with_the_pairwise_prefixes(make, transcripts, matching):
    runs = list(map(make, transcripts))
    [tree] = build_trees(runs, matching)
    for a, b in combinations(runs, 2):
        assert tree_prefix(tree, a, b) == compare(a, b, matching).prefix


@settings(max_examples=40)
@given(st.lists(transcripts(3), min_size=2, max_size=4), matchings, st.randoms(use_true_random=False))
def test_with_batches_every_view_agrees_whatever_the_order(make, transcripts, matching, random):
    runs = list(map(make, transcripts))
    [tree], [shuffled] = build_trees(runs, matching), build_trees(random.sample(runs, len(runs)), matching)
    assert tree_json(tree) == tree_json(shuffled)
    for pair in pairs_of(runs, matching):
        comparison = compare(pair.a, pair.b, matching)
        assert tree_prefix(tree, pair.a, pair.b) <= comparison.prefix == pair.prefix
        assert pair.parts == bool(comparison.fork)
    grid = step_grid(runs, matching)
    for run in runs:
        assert sorted(c.steps[run] for c in grid.columns if run in c.steps) == list(range(1, run.step_count + 1))
    for column in grid.columns[grid.trunk :]:
        assert len({step_keys(run.transcript.steps, matching.rule)[n - 1] for run, n in column.steps.items()}) == 1


def test_a_long_repetitive_run_aligns_around_one_insertion(make):
    steps = "ab" * 1500
    rows = compare(make(calls("x" + steps)), make(calls("y" + steps[:999] + "z" + steps[999:])), Matching()).alignment
    assert sum(row.same for row in rows) == len(steps)
