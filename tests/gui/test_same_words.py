"""The window, the terminal and the report lead with the same findings."""

import re

import pytest

from tests.report.papers import report, squeezed
from tests.support import ABSENT, calls, seal, trajscope, write_run

UNFIT = {
    "environment.repository.commit": "main",
    "environment.runtime": ABSENT,
    "generators.routing.seed": "43",
    "generators.routing.version": ABSENT,
}


def unsealed(folder):
    return write_run(folder / "run", calls("ab"), UNFIT)


def unfit(folder):
    seal(folder / "bundle", unsealed(folder))
    return folder / "bundle"


def altered(folder):
    events = next(unfit(folder).rglob("events.jsonl"))
    events.write_bytes(events.read_bytes().replace(b'"ok"', b'"no"'))
    return folder / "bundle"


@pytest.mark.parametrize("make", [unsealed, unfit, altered])
def test_each_front_end_leads_with_the_same_findings(make, user, tmp_path):
    evidence = make(tmp_path)
    found = trajscope("verify", evidence, "--json").json["runs"][0]["findings"]
    user.drop(evidence)
    user.command("verify")
    in_window = re.findall(r"^[✕?] (\w+\.\w+).*\n(.*)", user.text(user.window.inspector), re.MULTILINE)
    assert in_window and all(rule.startswith("integrity.") for rule, _ in in_window) == (make is altered)

    in_terminal = re.findall(r"[✕?] (?:fail|unknown) (\w+\.\w+).*\n +(.*)", trajscope("verify", evidence).out)
    assert in_terminal[: len(in_window)] == in_window

    page = squeezed(report(tmp_path / "report.pdf", evidence).pages[0])
    places = {(f["rule"], f["message"]): page.find(squeezed(f["message"])[:80]) for f in found}
    assert sorted((key for key in places if places[key] >= 0), key=places.get) == in_window
