import json

import pytest

from tests.seal.tampering import make_key, public, verified
from tests.support import manifest, reference_events, seal, trajscope, write_run
from tests.verify.suite import ADMISSIBLE, CASES, REJECTED, UNDETERMINED, UNSTATED
from viewer.assets import asset

# Only a run that is kept open can have its files change; test_rereading.py has those cases.
NEEDS_OPEN_EVIDENCE = {"record.current"}


def outcome_of(case, folder):
    run = write_run(folder / "a", case.events(reference_events()), case.manifest, case.renumber)
    key = make_key(folder) if case.signed else folder / "no-key"
    sealed = trajscope("seal", run, "-o", folder / "bundle", "--json", *(["--key", key] * case.signed))
    assert sealed.code == 0, sealed.err
    if case.tamper:
        case.tamper(folder / "bundle")
    stand_ins = {"KEY.pub": public(key), "FINGERPRINT": sealed.json["fingerprint"]}
    options = [stand_ins.get(option, option) for option in case.options]
    if case.target is not None:
        (folder / "target.json").write_text(json.dumps(manifest(case.target)))
        options += ["--against", folder / "target.json"]
    return trajscope("verify", folder / "bundle", "--mode", case.mode, "--json", *options)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = outcome_of(case, tmp_path)
    (run,) = outcome.json["runs"]
    bearing = [found for found in run["findings"] if not found["modes"] or case.mode in found["modes"]]
    objections = [(found["rule"], found["message"]) for found in bearing if found["result"] in ("fail", "unknown")]
    assert run["verdict"] == case.verdict, objections
    assert outcome.code == {ADMISSIBLE: 0, REJECTED: 1, UNDETERMINED: 3}[case.verdict]
    assert case.result in {found["result"] for found in bearing if found["rule"] == case.rule}, objections
    assert all(found["remedy"] for found in run["findings"] if found["result"] != "pass")
    if case.through is not UNSTATED:
        assert run["modes"][case.mode]["through_step"] == case.through


def test_the_suite_is_large_and_mostly_failing():
    assert len({case.name for case in CASES}) == len(CASES) >= 70
    assert sum(case.verdict != ADMISSIBLE for case in CASES) > len(CASES) / 2


def test_every_rule_has_a_case_that_does_not_pass():
    rules = {rule["id"] for rule in trajscope("rules", "--json").json["rules"]}
    assert {case.rule for case in CASES if case.result != "pass"} == rules - NEEDS_OPEN_EVIDENCE


def test_every_rule_has_a_case_that_passes(tmp_path):
    key = make_key(tmp_path)
    bundle = seal(tmp_path / "bundle", write_run(tmp_path / "a"), "--key", key)
    passed = {case.rule for case in CASES if case.result == "pass"}
    for target in ((), ("--against", tmp_path / "a")):
        findings = verified(bundle, "--trust", public(key), *target)["a"]["findings"]
        passed |= {found["rule"] for found in findings if found["result"] == "pass"}
    assert passed == {rule["id"] for rule in trajscope("rules", "--json").json["rules"]}


def test_rule_ids_are_unique_and_listed():
    ids = [rule["id"] for rule in trajscope("rules", "--json").json["rules"]]
    listing = trajscope("rules").out
    assert len(set(ids)) == len(ids)
    assert all(rule_id in listing for rule_id in ids)


def test_the_manual_page_of_rules_is_current():
    page = asset("docs", "rules.md").read_text(encoding="utf-8")
    assert page == trajscope("rules", "--markdown").out, "run: trajscope rules --markdown > resources/docs/rules.md"
