import json
import re
from hashlib import sha256

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ABSENT, AWKWARD_RUN, LOOSE_RUN, call, seal, trajscope, write_run
from viewer.case.evidence import Evidence
from viewer.query import scan, terms
from viewer.query import search as searching
from viewer.query.complete import Completer
from viewer.query.literals import in_pattern
from viewer.query.narrowing import could_match
from viewer.query.search import search
from viewer.query.syntax import FilterError, parse_filter, quoted


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    failing = [
        *call("bash", {"command": "ls"}, "a.txt"),
        *call("bash", {"command": "rm -rf build"}, "Permission denied"),
        *call("edit", {}, json.dumps({"by": "Zoë", "state": "denied"})),
    ]
    changes = {
        "outcome": {"status": "failure", "score": 0.25},
        "started": "2026-12-02T01:00:00+02:00",
        "environment.runtime.python": "3.9.2",
        "environment.runtime.packages": {"zope.interface": "6.0"},
        "generators.routing.seed": str(2**127 + 1),
        "models.main.parameters.temperature": 1.0,
    }
    write_run(folder / "bad", failing, changes)
    changes = {"environment.runtime.python": "3.11.4", "generators.routing.seed": str(2**127)}
    write_run(folder / "good", changes=changes | {"models.main.parameters.temperature": 0})
    write_run(folder / "bare", [], dict.fromkeys(("outcome", "models", "started", "environment", "generators"), ABSENT))
    return folder


@pytest.fixture(scope="module")
def runs(folder):
    with Evidence() as evidence:
        yield sorted(evidence.open([str(folder)]), key=lambda run: run.id)


def opened(path):
    with Evidence() as evidence:
        return evidence.open([str(path)])


def found(text, runs, most=100):
    return search(parse_filter(text), runs, most_hits=most)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("outcome:failure tool:bash", "bad"),
        ("tool:BAS", "bad"),
        ("tool=bas", ""),
        ("tool!=bash", "bare good"),
        ("steps>=4 or events=0", "bare good"),
        ("score<0.5", "bad"),
        ("models.*.parameters.temperature=1", "bad"),
        ("models.main.parameters.temperature:0", "good"),
        # What is not recorded is neither equal nor unequal.
        ("models.main.parameters.temperature!=0", "bad"),
        ("not models.main.parameters.temperature=0", "bad bare"),
        ("not model:*", "bare"),
        (f"generators.routing.seed={2**127}", "good"),
        ("environment.runtime.python>=3.10", "good"),
        ("environment.runtime.packages.zope.interface=6.0", "bad"),
        ("capture.boundaries=tool manifest.run_id~^ba", "bad bare"),
        ("capture.boundaries[0]=tool", ""),
        ("started>2026-12-01T12:00Z started<2026-12-02", "bad"),
        ("permission DENIED", "bad"),
        ('"denied permission"', ""),
        (r"arguments:/rm\s+-rf/", "bad"),
        ("result:build", ""),
        ("message:refunded type=retrieval", "good"),
        ("zoë", "bad"),
        ("zope", "bad"),
        # The names of the event format's own fields are not the run's text.
        ("observation", ""),
        ("seal:unsealed and not (label:bad or id=good)", "bare"),
    ],
)
def test_which_runs_match(runs, text, expected):
    assert [run.id for run in found(text, runs).runs] == expected.split()
    assert found(text, runs, most=0).runs == found(text, runs).runs


def test_terms_that_meet_in_a_step_list_only_that_step(runs):
    assert [hit.step for hit in found("denied", runs).hits] == [2, 3]
    hits = found("tool:bash denied", runs).hits
    assert [(hit.step, hit.excerpt.what, hit.excerpt.match) for hit in hits] == [
        (2, "bash", ""),
        (2, "result", "denied"),
    ]
    assert [hit.step for hit in found("a.txt tool:edit", runs).hits] == [1, 3]
    assert [hit.step for hit in found("tool:edit and not result:nowhere", runs).hits] == [3]


def test_hits_in_model_calls_come_last(runs):
    assert [hit.excerpt.what for hit in found("id=good shipping", runs).hits] == [
        "user",
        "result",
        "result",
        "agent",
        "model call",
    ]


def test_hits_are_counted_past_those_listed_and_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "_BATCH_BYTES", 300)
    runs = opened(write_run(tmp_path / "long", [event for at in range(40) for event in call("t", {}, f"mark{at}.")]))
    result = found("mark", runs, most=5)
    assert (result.hit_count, [hit.step for hit in result.hits]) == (40, [1, 2, 3, 4, 5])
    assert [hit.step for hit in found("mark39. or mark17.", runs).hits] == [18, 40]


def test_a_count_that_stopped_early_says_so_and_never_hides_a_meeting_of_terms(tmp_path):
    runs = opened(write_run(tmp_path / "r", [*call("t", {}, "mark") * 40, *call("last", {}, "mark")]))
    assert [(one.hit_count, one.has_more) for one in (found("mark", runs, 5), found("mark", runs))] == [
        (6, True),
        (41, False),
    ]
    assert [hit.step for hit in found("mark tool:last", runs, 5).hits] == [41, 41]


def test_artifacts_sub_agents_and_marks_are_searched():
    runs = opened(AWKWARD_RUN)
    assert [hit.step for hit in found('"five days"', runs).hits] == [1, 5]
    assert [hit.step for hit in found("tool=check_balance", runs).hits] == [3]
    assert [hit.step for hit in found("has:refused or has:bypass or has:gap", runs).hits] == [3, 4, 5]


SPELLINGS = [
    "rm -rf /",
    'say "hi"',
    "a\\b",
    "Straße",
    "\u212aelvin",
    "日本語",
    "tab\there",
    "x.y+z",
    "😀 ok",
    "po\u017ft",
]


@pytest.fixture(scope="module")
def spelt(tmp_path_factory):
    """Each text three times: as UTF-8, with the usual escapes, and with every character escaped."""
    folder = write_run(tmp_path_factory.mktemp("spelt") / "run", [])

    def escaped(text):
        return '"' + re.sub("(....)", r"\\u\1", text.encode("utf-16-be").hex().upper()) + '"'

    ways = (
        lambda text: json.dumps(text, ensure_ascii=False),
        lambda text: json.dumps(text).replace("/", "\\/"),
        escaped,
    )
    lines = [f'{{"type": "message", "text": {way(text)}}}\n' for text in SPELLINGS for way in ways]
    (folder / "events.jsonl").write_text("".join(lines), encoding="utf-8")
    return opened(folder)


@pytest.mark.parametrize("at", range(len(SPELLINGS)))
def test_text_is_found_however_json_spells_it(spelt, at):
    hits = found(f"message:{quoted(SPELLINGS[at].lower())}", spelt).hits
    assert [hit.position for hit in hits] == [3 * at, 3 * at + 1, 3 * at + 2]


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("type=gap", 1),
        ("text:/(damaged|corrupt)/", 1),
        ("arguments:1e-05", 0),
        ("arguments:/(1017|1018)/", 2),
        ("arguments:0.30000000000000004", 3),
    ],
)
def test_what_is_shown_otherwise_than_it_is_stored_is_found(text, position, tmp_path):
    lines = [
        f'{{"type": "action", "name": "set", "arguments": {{"value": {number}}}}}\n'
        for number in ("0.00001", "1.017E3", "0.3000000000000000333")
    ]
    lines.insert(1, '{"seq": 1, "ty\n')
    folder = write_run(tmp_path / "run")
    (folder / "events.jsonl").write_text("".join(lines))
    assert [hit.position for hit in found(text, opened(folder)).hits] == [position]


def test_past_the_hits_that_are_listed_every_matching_run_is_still_found(tmp_path):
    for name in "abcd":
        write_run(tmp_path / name, [{"type": "message", "text": "plain" if name == "c" else "needle"}] * 3)
    result = search(parse_filter("needle"), opened(tmp_path), most_hits=4)
    assert [run.id for run in result.runs] == ["a", "b", "d"]
    assert [(hit.run.id, hit.position) for hit in result.hits] == [("a", 0), ("a", 1), ("a", 2), ("b", 0)]
    assert result.has_more
    assert 4 < result.hit_count < 9


PATTERNS = st.recursive(
    st.sampled_from([*"rmxyzkst. ^$", "elvin", "po", r"\.", r"\s", r"\x72", r"\\", "[a-z]", "[]k]", "[^]]", "[|(]"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}{}", "{}|{}", "({}){}", "{}(?:{})", "{}(?!{})", "{}*{}", "{}?{}", "{}+{}", "{}{{0,2}}{}"]),
        inner,
        inner,
    ),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        ("(Password|secret)s?", ["password", "secret"]),
        (r"[a-z]+@example\.org", ["@example.org"]),
        (r"\d{4}-ledger(s|y)", ["-ledger"]),
        ("abc{0}d|x+yz", ["ab", "yz"]),
        ("(needle){,3}", [""]),
        ("(?x)n e e d l e", [""]),
        ("(needle){e<=1}", [""]),
        ("[[:alpha:]needle]", [""]),
    ],
)
def test_the_text_that_a_pattern_needs_is_found_unless_in_doubt(pattern, texts):
    assert in_pattern(pattern) == texts


@settings(max_examples=200)
@given(PATTERNS)
def test_sifting_bytes_never_loses_a_match_of_a_regular_expression(spelt, pattern):
    try:
        term = parse_filter(f'message~"{pattern}"')
    except FilterError:
        return
    expected = [3 * at + way for at, text in enumerate(SPELLINGS) if term.pattern.search(text) for way in range(3)]
    assert [hit.position for hit in search(term, spelt, most_hits=100).hits] == expected


@pytest.mark.parametrize(
    "pattern",
    [
        "kelvin",
        "post",
        r"rmx?\s-rf",
        r"x\.?y",
        r"\x72m",
        r"a\\b",
        r"(zz)*say",
        "zzz|elvin",
        "z?(qq|elv)in",
        r"[|e]lvin",
    ],
)
def test_regular_expressions_whose_plain_text_could_mislead(spelt, pattern):
    assert found(f"message:/{pattern}/", spelt).hit_count == 3


@pytest.mark.parametrize(
    "pattern",
    [r"\d{2}[a-z]", r"^\w+$", r"b\s+\d", r"\Aab", r"ab\Z", r"b(?!\s)", r"b\s*+$", "[^q]*1", "^$", "ab$", "12$", "rue$"],
)
def test_a_regular_expression_finds_what_each_event_holds(tmp_path, pattern):
    outputs = ["ab", "12x", "", "AB\n1", 12, "x ab", "ab c", True, "3", "b"]
    runs = opened(write_run(tmp_path / "r", [event for output in outputs for event in call("t", {}, output)]))
    term = parse_filter(f"result:/{pattern}/")
    expected = [step for step, output in enumerate(outputs, 1) if term.pattern.search(str(output))]
    assert expected and [hit.step for hit in search(term, runs, most_hits=100).hits] == expected


PIECES = (
    *"aZ_1 -^$.|()*+?<&~]},\n",
    "(?:",
    "[",
    "[^",
    "--",
    "&&",
    "{2}",
    "{,2}",
    "{1,}",
    "[:alpha:]",
    *(f"\\{letter}" for letter in "dDsSwWbBAZnt<>-]\\"),
)


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=6),
    st.lists(st.text("aAz_1 -<&]\n\r\x0b\x1c\u212a", max_size=5)),
)
def test_no_text_with_a_match_is_ruled_out(pieces, texts):
    term = terms.Term("text", "~", "".join(pieces))
    try:
        matching = list(filter(term.pattern.search, texts))
    except regex.error:
        return
    assert list(filter(could_match(term.wanted), matching)) == matching


def test_texts_without_a_match_are_ruled_out():
    assert list(filter(could_match(r"\b[A-Z]{3}-?\d+$"), ["abc1\nx", "abc1x", "ab-1"])) == ["abc1\nx"]


@pytest.mark.parametrize("field", ["result", "task"])
def test_a_runaway_regular_expression_is_stopped(tmp_path, monkeypatch, field):
    monkeypatch.setattr(terms, "REGEX_SECONDS", 0.05)
    run = write_run(tmp_path / "r", call("t", {}, "a" * 200 + "¡"), {"task.id": "a" * 200 + "¡"})
    outcome = trajscope("runs", run, "--filter", f"{field}:/^(a|aa|a?a)+$/")
    assert outcome.code == 2
    assert "takes too long" in outcome.err


def test_many_slow_matches_do_not_add_up_without_end(runs, monkeypatch):
    monkeypatch.setattr(scan, "REGEX_SECONDS", -1)
    with pytest.raises(terms.TooSlow):
        found("/./", runs)


@pytest.mark.parametrize("changed", ["events.jsonl", "artifacts/" + sha256(b"kept").hexdigest()])
def test_a_run_that_changed_on_disk_is_reported_and_matches_neither_way(tmp_path, changed):
    folder = write_run(tmp_path / "r", call("t", {}, {"$artifact": sha256(b"kept").hexdigest()}))
    (folder / "artifacts").mkdir()
    (folder / "artifacts" / sha256(b"kept").hexdigest()).write_bytes(b"kept")
    runs = opened(folder)
    assert found("kept", runs).runs == runs
    (folder / changed).write_bytes((folder / changed).read_bytes().replace(b"t", b"x"))
    for text in ("kept", "not kept"):
        result = found(text, runs)
        assert not result.runs
        assert "changed on disk" in result.problems[0].message


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("a (out", "a (outcome:"),
        ("outcome:f", "outcome:failure "),
        ("tool=b", "tool=bash "),
        ("verdict:re", "verdict:rejected "),
        ("temper", "models.main.parameters.temperature:"),
        ("environment.runtime.python>3.9", "environment.runtime.python>3.9.2 "),
    ],
)
def test_completion(runs, typed, expected):
    first = Completer(runs).suggest(typed)[0]
    assert typed[: first.start] + first.text == expected


def test_the_command_line_takes_the_same_language(folder, tmp_path):
    bundle = seal(tmp_path / "b.trajbundle", LOOSE_RUN)

    def ids(text):
        return sorted(run["id"] for run in trajscope("runs", folder, bundle, "--filter", text, "--json").json["runs"])

    assert ids("outcome:failure tool:bash and not verdict:admissible") == ["bad"]
    assert ids("verdict:admissible signer:unsigned shipping") == ["refund-0001"]
    assert ids("nowhere") == []
    assert "no run records task.nmae" in trajscope("runs", folder, "--filter", "task.nmae:x").err
    wrong = trajscope("runs", folder, "--filter", "tool:bash outcom:failure")
    assert wrong.code == 2
    assert wrong.err.splitlines() == [
        "trajscope: column 11 of the filter: there is no field outcom; did you mean outcome?",
        "tool:bash outcom:failure",
        "          ^",
    ]
