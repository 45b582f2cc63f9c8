"""Comparing by what was done: links, changes, the two rules and the lead."""

import json
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.compare.agents import FIX, book, edit, hunk, patch, shell
from tests.support import call, calls, trajscope, write_run
from viewer.case.evidence import Evidence
from viewer.compare.outline import outline
from viewer.compare.pair import compare
from viewer.compare.reference import expected_of
from viewer.graph.choosing import telling_rule
from viewer.graph.match import Matching, MatchRule
from viewer.graph.merge import build_trees, group_by_start
from viewer.graph.names import told_apart
from viewer.present.story import pair_lead
from viewer.report.json import comparison_json, tree_json

FAILED = {"outcome": {"status": "failure"}}
GAP = [{"type": "gap", "what": "action", "reason": "lost"}]
LOOK = call("get_reservation_details", {"reservation_id": "R1"})
CHANGE = Matching(MatchRule.CHANGE)


@pytest.fixture
def diff(make):
    def compared(a, b, rule="action", changes=None):
        return comparison_json(compare(make(a, changes), make(b), Matching(MatchRule(rule))))

    return compared


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (shell("sed -i s/1/2/ a.py") + patch(FIX), shell("python fix.py") + patch(FIX), True),
        (shell("ls") + patch(FIX), shell("ls") + patch(hunk("a.py", " def f():", "-x = 1", "+x = 3")), False),
        (shell("ls") + patch(FIX), shell("ls") + patch(hunk("a.py", " def g():", "-x = 1", "+x = 2")), False),
        (shell("ls") + patch(FIX), shell("ls") + patch(hunk("a.py", " def f():", "-x = 1", "+ x = 2")), False),
        (shell("ls") + patch(hunk("a.py", "+x")), shell("ls") + patch(hunk("a.py", "+x")), None),
        (shell("ls") + patch(FIX), edit("= 1", "= 2"), True),
        (edit("x = 1", "x = 2"), edit("def f():\nx = 1", "def f():\nx = 2"), True),
        (edit("x = 1", "x = 9") + edit("x = 9", "x = 2"), edit("x = 1", "x = 2"), True),
        (edit("x = 1", "x = 2") + edit("x = 2", "x = 1"), shell("cat a.py"), True),
        (edit("x = 1", "x = 2"), edit("x = 1", "x = 3"), False),
        (edit("def f():\nx = 1", "def f():\nx = 2"), edit("x = 1\ndef h():", "x = 2\ndef h():"), None),
        (edit("x = 1", "x = 2"), shell("sed -i s/1/2/ a.py"), None),
        (edit("x = 1", "[redacted]"), edit("x = 1", "[redacted]"), None),
        (edit("x = 1", "x = 2") + shell("./unseen.sh"), edit("x = 1", "x = 2"), None),
        (edit("x = 1", "x = 2") + GAP, edit("x = 1", "x = 2"), None),
        (edit("x = 1", "x = 2") + patch(), edit("x = 1", "x = 3") + patch(), False),
        (shell("date > a.py"), shell("date > a.py"), None),
        (shell("echo 1 > a.py", "rm a.py"), shell("ls"), True),
        (shell("rm a.py"), shell("git rm a.py"), True),
        (shell("rm a.py"), edit("x = 1", "x = 2"), False),
        (book("cancel", "R1") + book("cancel", "R2"), LOOK + book("cancel", "R2") + book("cancel", "R1"), True),
        (book("cancel", "R1"), book("cancel", "R1", "Error: not found"), False),
        (book("cancel", "R1"), book("update", "R1"), False),
        (
            book("update", "R1", n=1) + book("update", "R1", n=2),
            book("update", "R1", n=2) + book("update", "R1", n=1),
            None,
        ),
        (book("cancel", "R1")[:1], book("cancel", "R1"), None),
        (LOOK + call("frobnicate"), LOOK, None),
        (calls("xy"), calls("xy"), None),
    ],
)
def test_the_same_change_is_claimed_only_where_the_record_shows_it(diff, a, b, same):
    content = diff(a, b, "change")
    assert content["changes"]["same"] is same
    assert same or "make the same" not in content["summary"] or "may not show" in " ".join(content["details"])
    if same is not None:
        assert (content["fork"] is None) == same


def test_files_and_records_are_listed_by_side(diff):
    test = hunk("tests/test_a.py", " import a", "+assert a.x == 2")
    content = diff(shell("ls", "sed -i s/1/2/ a.py") + patch(FIX, test), book("cancel", "R1") + patch(FIX))
    assert [(row["path"], row["in"], row["same_lines"]) for row in content["changes"]["files"]] == [
        ("a.py", "both", True),
        ("tests/test_a.py", "a", None),
    ]
    assert [(row["record"], row["in"], row["steps"]["b"]) for row in content["changes"]["records"]] == [
        ("R1", "b", ["1"])
    ]
    assert content["outcome_checks"][0]["sentence"] == "The patches agree on a.py, and differ in tests/test_a.py."


def test_links_pair_the_likest_steps_in_any_order_and_never_boilerplate(diff):
    submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
    a = shell(
        "ls", "sed -n 1,20p a.py", "sed -n 90,120p a.py", "grep -r foo .", "pytest tests/forms/tests.py", "pwd", submit
    )
    b = shell(
        "cat b.py", "ls", "python tests/runtests.py forms", "nl a.py | sed -n 95,125p", "grep -r bar .", "pwd", submit
    )
    content = diff(a, b)
    assert content["links"] == [{"a": 3, "b": 4}, {"a": 5, "b": 3}]
    assert content["rejoins"] == []


@pytest.mark.parametrize("rule", ["effect", "change"])
def test_a_looser_rule_joins_the_runs_and_never_calls_them_the_same(tmp_path, rule):
    a = write_run(tmp_path / "a", shell("cat a.py") + edit("x = 1", "x = 2"))
    b = write_run(tmp_path / "b", call("Read", {"file_path": "a.py"}) + edit("= 1", "= 2"))
    outcome = trajscope("diff", a, b, "--match", rule, "--json")
    assert (outcome.code, outcome.json["fork"], outcome.json["matched_by"]) == (1, None, rule)
    assert trajscope("diff", a, a, "--match", rule).code == 0
    assert trajscope("tree", a, b, "--match", rule, "--json").json["trees"][0]["forks"] == []


def test_under_change_step_numbers_are_the_runs_own(make):
    a = make(LOOK * 2 + book("cancel", "R1") + LOOK + book("cancel", "R2"))
    b = make(book("cancel", "R1") + LOOK * 5 + book("cancel", "R3"))
    assert comparison_json(compare(a, b, CHANGE))["fork"] == {"step": 5, "kind": "action", "a": 5, "b": 7}
    [fork] = tree_json(*build_trees([a, b], CHANGE))["forks"]
    assert (fork["after_step"], fork["next_steps"]) == (4, {a.id: 5, b.id: 7})


def test_runs_without_effects_fall_back_to_action_and_say_so(tmp_path):
    runs = write_run(tmp_path / "a", calls("xy")), write_run(tmp_path / "b", calls("xz"))
    content = trajscope("diff", *runs, "--match", "change", "--json").json
    assert (content["match"], content["matched_by"], content["fork"]["step"]) == ("change", "action", 2)
    assert "matched by action" in trajscope("tree", *runs, "--match", "effect").out


def test_a_mask_reaches_records(tmp_path):
    runs = [write_run(tmp_path / name, book("update", "R1", token=name)) for name in "ab"]
    for mask, same in (((), False), (("--mask-argument", "token"), True)):
        content = trajscope("diff", *runs, "--match", "change", *mask, "--json").json
        assert (content["changes"]["same"], content["fork"] is None) == (same, same)


def test_expected_actions_are_made_made_differently_or_left_out(make):
    wanted = [
        ("cancel", "R1", {}),
        ("update", "R2", {"legs": [{"n": 1}]}),
        ("update", "R3", {"n": 1}),
        ("cancel", "R4", {}),
    ]
    stated = [{"name": f"{verb}_reservation", "arguments": {"reservation_id": id, **more}} for verb, id, more in wanted]
    events = LOOK + book("cancel", "R1") + book("update", "R2", legs=[{"n": 1, "to": "X"}]) + book("update", "R3", n=2)
    run = make(events + book("cancel", "R4", "Error: no"), FAILED | {"capture.source": {"expected_actions": stated}})
    fates = [(one.fate, one.step) for one in expected_of(run)]
    assert fates == [("made", 2), ("made", 3), ("differently", 4), ("left_out", None)]
    assert pair_lead(compare(run, make(LOOK, FAILED), CHANGE)).headline == (
        f"The first unexpected change in {run.label} is update_reservation R3 "
        "with other arguments than expected, at step 4."
    )


@pytest.mark.parametrize(
    ("failing", "ending"),
    [
        (LOOK + book("cancel", "R1") + book("cancel", "R2"), "no good run made is cancel_reservation R2, at step 3."),
        (LOOK, "a change that every good run made: cancel_reservation R1."),
    ],
)
def test_a_failing_run_is_held_against_the_good_ones(diff, failing, ending):
    assert diff(failing, book("cancel", "R1"), changes=FAILED)["summary"].endswith(ending)


def test_a_different_fix_leads_over_a_file_that_is_the_same(diff):
    config = hunk("setup.cfg", " [x]", "+y")
    other = hunk("a.py", " def f():", "-x = 1", "+x = 3")
    content = diff(edit("1", "2") + patch(FIX, config), shell("ls") + edit("1", "3") + patch(other, config))
    assert content["summary"] == "Both runs change a.py, but differently, at steps 1 and 2."
    assert content["details"][0] == "They take different first steps."


def test_the_report_says_the_same_and_rechecks_and_keeps_secrets_out(tmp_path):
    key = "sk-ant-api03-" + "Ab3dE6gH9j" * 9
    secret = hunk("b.py", " import a", f'+KEY = "{key}"')
    a = write_run(tmp_path / "a", shell("ls", "sed -i s/1/2/ a.py") + patch(FIX, secret))
    b = write_run(tmp_path / "b", edit("1", "2") + patch(FIX))
    lead = "Both runs make the same one-line change to a.py, at steps 2 and 1."
    assert lead in trajscope("diff", a, b).out
    assert lead in trajscope("tree", a, b).out
    for name in ("report.md", "report.json"):
        trajscope("report", a, b, "--match", "change", "-o", tmp_path / name)
        text = (tmp_path / name).read_text().replace("\\", "")
        assert lead in text
        assert "+ x = 2" in text
        assert key[20:40] not in text
    assert trajscope("recheck", tmp_path / "report.json", a, b).code == 0
    data = json.loads((tmp_path / "report.json").read_text())
    data["comparisons"][0]["same_changes"]["same"] = True
    (tmp_path / "report.json").write_text(json.dumps(data))
    assert trajscope("recheck", tmp_path / "report.json", a, b).code == 1


def test_names_that_are_cut_still_differ():
    names = [f"mobile_data_issue|airplane_mode_on|{rest}|persona" for rest in ("data_off", "roaming_off", "roaming_on")]
    for limit in (14, 20, 30):
        cut = told_apart(names, limit)
        assert len(set(cut)) == 3
        assert max(map(len, cut)) <= limit


STEPS = [
    *map(shell, ("ls", "cat a.py", "head -5 a.py", "grep x a.py", "rm b.py", "./x.sh", "echo 1 > c.py; rm d.py")),
    *(edit("x = 1", "x = 2"), edit("= 1", "= 2"), edit("x = 2", "x = 3"), LOOK, call("frobnicate")),
    *(book("cancel", "R1"), book("update", "R1", n=1), book("update", "R1", n=2), book("cancel", "R2")),
]
transcripts = st.lists(st.sampled_from(STEPS), max_size=7).map(lambda steps: [e for step in steps for e in step])
loose = st.sampled_from([MatchRule.EFFECT, MatchRule.CHANGE]).map(Matching)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(transcripts, transcripts, loose)
def test_swapping_the_runs_mirrors_links_changes_and_rows(make, first, second, matching):
    a, b = make(first), make(second)
    there, back = compare(a, b, matching), compare(b, a, matching)
    assert there.links == sorted((y, x, same) for x, y, same in back.links)
    assert len({link.a for link in there.links}) == len({link.b for link in there.links}) == len(there.links)
    assert there.changes.same == back.changes.same
    assert [(i.target, i.same, len(i.a)) for i in there.changes.items] == [
        (i.target, i.same, len(i.b)) for i in back.changes.items
    ]
    assert there.alignment == [row.mirrored() for row in back.alignment]
    assert [row.a for row in there.alignment if row.a] == list(range(1, a.step_count + 1))
    assert there.sameness == compare(a, b, Matching()).sameness
    assert len(outline(there)) == len(there.alignment) + 1
    assert comparison_json(there)["summary"]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(transcripts, min_size=2, max_size=4), loose)
def test_load_order_changes_nothing_and_the_tree_parts_whom_diff_parts(make, some, matching):
    runs = [make(LOOK + events) for events in some]
    [tree], [reversed_tree] = build_trees(runs, matching), build_trees(runs[::-1], matching)
    assert tree_json(tree) == tree_json(reversed_tree)
    for a, b in combinations(runs, 2):
        assert bool(tree.parting(a, b)) == bool(compare(a, b, matching).fork)


def test_the_astropy_runs_make_the_same_change(corpus):
    runs = sorted((corpus / "mini-swe-agent").glob("astropy-*"))
    [tree] = trajscope("tree", *runs, "--json").json["trees"]
    assert tree["summary"] == "All 3 runs make the same one-line change to separable.py, at steps 7, 16 and 37."
    assert "Only the 2 deepseek-chat runs install packages." in tree["details"]
    files = trajscope("diff", *runs[:2], "--json").json["changes"]["files"]
    assert [(row["path"].rpartition("/")[2], row["in"], row["same_lines"]) for row in files] == [
        ("separable.py", "both", True),
        ("test_separable.py", "a", None),
    ]


def test_on_tau_bench_a_fork_by_change_tells_good_from_bad(corpus):
    with Evidence() as evidence:
        runs = evidence.open([str(corpus / "tau-bench" / "gpt-4o-airline.json")])
        assert telling_rule(group_by_start(runs)) is MatchRule.CHANGE
        parted = Counter(
            a.summary.succeeded + b.summary.succeeded
            for tree in build_trees(runs, CHANGE)
            for a, b in combinations(tree.runs, 2)
            if tree.parting(a, b)
        )
    assert (parted[2], parted[1]) == (0, 81)


def script(name, *lines):
    return f"cat <<'EOF' > {name}\n" + "\n".join(lines) + "\nEOF"


def test_scripts_of_the_runs_own_are_linked_by_what_they_use_on_the_same_side_of_the_fix(diff):
    uses = "from shop.basket import Basket, discount", "assert discount(Basket()) == 0"
    a = shell(script("repro.py", *uses), "python repro.py") + edit("1", "2") + shell("python repro.py")
    b = shell("python -c 'import numpy.linalg; numpy.show_config(mode=None)'", script("try.py", *uses, "# again"))
    b += edit("1", "2") + shell(f"python -c '{'; '.join(uses)}'")
    b += shell("python try.py")
    assert [(link["a"], link["b"]) for link in diff(a, b)["links"]] == [(1, 2), (3, 3), (4, 4)]


def test_a_search_is_linked_to_the_same_search_in_a_wider_place(diff):
    a = shell("grep -r Basket src", "grep -r Order docs", "grep -r Price src")
    b = shell("grep -n Order src/a.py", "grep -n Basket src/a.py")
    assert diff(a, b)["links"] == [{"a": 1, "b": 2}]


def said(text):
    return [{"type": "message", "role": "assistant", "text": text}]


@pytest.mark.parametrize(
    ("a", "b", "ending"),
    [
        (calls("x"), calls("y"), "with calls to x and y."),
        (call("x", {"n": 1}), call("x", {"n": 2}), "with different arguments to x."),
        (said("yes"), said("no"), "with different replies."),
        (said("yes"), calls("x"), "with a call to x against a reply."),
    ],
)
def test_parting_at_step_1_is_never_the_whole_answer(make, diff, a, b, ending):
    assert diff(a, b)["summary"].endswith(ending)
    assert tree_json(*build_trees([make(a), make(b)], Matching()))["summary"].endswith(ending)


@pytest.mark.parametrize("rule", ["action", "change"])
def test_runs_that_only_talk_are_told_what_they_left_out(make, rule):
    stated = [{"name": "cancel_reservation", "arguments": {"reservation_id": "R1"}}]
    a, b = (make(said(text), FAILED | {"capture.source": {"expected_actions": stated}}) for text in ("No.", "Sorry."))
    headline, details = pair_lead(compare(a, b, Matching(MatchRule(rule))))
    assert headline == "Missing from both runs is an expected change: cancel_reservation R1."
    assert ("matched by action" in details[0]) == (rule == "change")


def test_the_lead_names_what_each_run_changed_instead(make):
    a, b = make(edit("1", "2", "shop/__init__.py")), make(edit("1", "2"))
    assert pair_lead(compare(a, b, CHANGE)).headline == (
        f"Only {b.label} changes a.py; only {a.label} changes shop/__init__.py."
    )


def test_a_habit_is_not_denied_of_a_run_with_calls_missing(diff):
    tester = edit("1", "2") + shell("pytest")
    assert "uses a test runner" in " ".join(diff(tester, edit("1", "3"))["details"])
    assert "uses a test runner" not in " ".join(diff(tester, edit("1", "3") + GAP)["details"])
