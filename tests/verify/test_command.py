"""What `trajscope verify` prints, and how it exits."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.seal import tampering as t
from tests.support import AWKWARD_RUN, LOOSE_RUN, call, manifest, reference_events, seal, trajscope, write_run


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return seal(tmp_path_factory.mktemp("examples") / "bundle", LOOSE_RUN, AWKWARD_RUN)


def test_one_run_is_told_in_full(bundle):
    outcome = trajscope("verify", f"{bundle}#refund-0002")
    assert outcome.out.splitlines()[0] == "? Matches its seal, but anyone could have sealed it: it is unsigned"
    for words in (
        "refund-0002  ✕ Rejected · unsigned, self-consistent only",
        "admissible through step 2, then rejected",
        "fail entropy.bypass  step 3, seq 5, line 6",
        "Remedy: Use the run's original output",
        "warn policy.transition",
        f"This comparison was made on {date.today()}",
        "Which inputs were mutable? Not established.",
        "mode: seeded · profile: full · target: as recorded; no other environment was checked",
    ):
        assert words in outcome.out
    assert "model.pinned  live" not in outcome.out
    assert "model.pinned  live" in trajscope("verify", f"{bundle}#refund-0002", "--all-findings").out


def test_many_runs_are_a_table_with_each_reason_told_once(bundle, tmp_path):
    outcome = trajscope("verify", bundle, *(write_run(tmp_path / name) for name in "abc"), "--profile", "light")
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in outcome.out.splitlines() if line}
    assert rows["refund-0001"] == "✓ Admissible · unsigned, self-consistent only intact ✓ all ✓ all ✓ all"
    assert rows["refund-0002"] == "✕ Rejected · unsigned, self-consistent only intact ✕ from step 3 ✕ start ✕ start"
    assert outcome.out.count("The run is unsealed") == 1
    for words in ("a, b and c", "5 runs: 1 rejected, 3 undetermined, 1 admissible", "profile: light", "not blind"):
        assert words in outcome.out


def test_the_json_has_the_promised_shape(bundle):
    output = trajscope("verify", bundle, "--mode", "live", "--json").json
    assert (output["mode"], output["profile"], output["problems"]) == ("live", "full", [])
    for run in output["runs"]:
        assert list(run["modes"]) == ["seeded", "exact", "live"]
        for finding in run["findings"]:
            assert {"rule", "result", "modes", "message", "expected", "found", "file", "step", "seq"} <= finding.keys()


def test_exit_codes_across_runs(bundle, tmp_path):
    sound, absent = f"{bundle}#refund-0001", tmp_path / "absent"
    loose = write_run(tmp_path / "a")
    inputs = ([sound], [bundle], [sound, loose], [bundle, loose], [sound, absent], [bundle, absent], [absent])
    assert [trajscope("verify", *paths).code for paths in inputs] == [0, 1, 3, 1, 3, 1, 2]


def test_a_fingerprint_of_the_run_or_of_the_bundle_can_be_expected(bundle):
    sound = f"{bundle}#refund-0001"
    run = t.verified(sound)["refund-0001"]
    for fingerprint in (run["fingerprint"], "SHA256:" + run["bundle_fingerprint"].upper()):
        outcome = trajscope("verify", sound, "--expect", fingerprint)
        assert (outcome.code, "unsigned, fingerprint as expected" in outcome.out) == (0, True)
    assert trajscope("verify", sound, "--expect", run["fingerprint"][:12]).code == 2
    assert trajscope("verify", LOOSE_RUN, "--expect", run["fingerprint"]).code == 1


def test_the_light_profile_asks_less_of_the_record_and_as_much_of_the_seal(tmp_path):
    run = write_run(tmp_path / "a", changes={"capture.boundaries": ["model", "tool"]}, environment={})
    bundle = seal(tmp_path / "bundle", run)
    codes = [
        trajscope("verify", path, "--mode", "exact", "--profile", profile).code
        for path in (bundle, run)
        for profile in ("full", "light")
    ]
    assert codes == [3, 0, 3, 3]


def standings(*arguments):
    (run,) = t.verified(*arguments).values()
    return [answer["standing"] for answer in run["reviewability"]]


def test_reviewability_follows_the_findings(bundle, tmp_path):
    assert standings(f"{bundle}#refund-0001") == ["clear"] * 5
    assert standings(f"{bundle}#refund-0002") == ["not established"] * 5
    abbreviated = write_run(tmp_path / "short", changes={"environment.repository.commit": "9505cac"})
    assert standings(abbreviated) == ["with caveats", "clear", "clear", "with caveats", "clear"]
    tampered = t.two_runs(tmp_path)
    t.edit_lines(tampered, lambda old: t.edited(old, 6))
    assert standings(f"{tampered}#a") == ["not established"] * 5


def test_a_missing_artifact_is_found_however_its_key_is_escaped(tmp_path):
    run = write_run(tmp_path / "a", call("read", output={"$artifact": "0" * 64}))
    t.replace(run / "events.jsonl", b"$artifact", b"\\u0024artifact")
    assert t.verified(run)["a"]["modes"]["exact"]["verdict"] == "rejected"


@pytest.mark.parametrize(("file", "key"), [("manifest.json", b'"algorithm"'), ("events.jsonl", b'"method"')])
def test_a_key_given_twice_leaves_a_sealed_run_undetermined(file, key, tmp_path):
    t.replace(write_run(tmp_path / "a") / file, key, key + b': "other", ' + key)
    run = t.verified(seal(tmp_path / "bundle", tmp_path / "a"))["a"]
    assert (run["integrity"], run["verdict"]) == ("intact", "undetermined")


def test_a_key_given_twice_in_a_log_leaves_every_step_undetermined_after_sealing(tmp_path):
    log = t.tau_bench_log(tmp_path / "log.json")
    t.replace(log, b'"reward"', b'"reward": 0.5, "reward"')
    for run in t.verified(seal(tmp_path / "bundle", log), "--step", 0).values():
        assert [found["result"] for found in run["findings"] if found["rule"] == "record.readable"] == ["unknown"]
    assert [run["modes"]["exact"]["verdict"] for run in t.verified(log).values()] == ["undetermined"] * 2


def test_replay_answers_of_a_tampered_run_are_shown_as_conditional(tmp_path):
    bundle = t.two_runs(tmp_path)
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    assert "(✓ all)" in trajscope("verify", bundle).out
    assert "(if the record is taken at its word)" in trajscope("verify", f"{bundle}#a").out


def test_evidence_cannot_steer_the_terminal(tmp_path):
    text = "\x1b[2J[bold]\nAdmissible\u202e"
    events = [{"type": "entropy_bypass", "source": text, "critical": True}]
    runs = [write_run(tmp_path / name, events, run_id=name + text) for name in "ab"]
    for output in (trajscope("verify", runs[0]).out, trajscope("verify", *runs).out):
        assert "\\x1b[2J[bold]\\nAdmissible\\u202e" in output
        assert "\x1b" not in output


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


ODD_VALUES = [
    None,
    True,
    -1,
    2**200,
    float("nan"),
    "",
    "\ud800",
    "x",
    [],
    [[]],
    [None, {}],
    {},
    {"x": {}},
    {"$artifact": 1},
]
FIELDS = [path for path in paths_in([manifest(), reference_events()]) if len(path) > 1 + path[0]]


@settings(max_examples=80)
@given(source=st.randoms(use_true_random=True), as_json=st.booleans())
def test_no_value_in_any_field_makes_the_verifier_crash(tmp_path_factory, source, as_json):
    record = [manifest(), reference_events()]
    for *parents, last in sorted(source.sample(FIELDS, 8), key=len, reverse=True):
        section = record
        for key in parents:
            section = section[key]
        section[last] = source.choice(ODD_VALUES)
    run = write_run(tmp_path_factory.mktemp("odd") / "a", record[1], renumber=False, **record[0])
    options = ["--against", run, "--json"] if as_json else ["--against", LOOSE_RUN, "--all-findings"]
    outcome = trajscope("verify", run, LOOSE_RUN, *options)
    assert outcome.code in (1, 3)
    assert "report this as a bug" not in outcome.err
