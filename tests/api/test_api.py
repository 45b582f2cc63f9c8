import csv
import io
import subprocess
import sys

import pytest

from tests.cohort.cohorts import write_member
from tests.support import call, trajscope, write_run
from viewer import api


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    write_run(folder / "edits", call("bash", {"command": "sed -i s/a/b/ a.py"}))
    for model in "ab":
        write_member(folder / model, ["look", f"pay:{model}"], model=model, succeeded=model == "a")
    return folder


def test_answers_are_the_command_lines(logs):
    with api.open_runs(logs) as evidence:
        assert evidence.runs() == trajscope("runs", logs, "--json").json["runs"]
        for answer, command in (
            (evidence.diff("a", "b", match="tool"), ("diff", logs / "a", logs / "b", "--match", "tool")),
            (evidence.verify(mode="exact"), ("verify", logs, "--mode", "exact")),
            (evidence.cohort(groups=["b", "a"]), ("cohort", logs, "--group", "b", "--group", "a")),
        ):
            printed = trajscope(*command, "--json").json
            assert answer == {key: printed[key] for key in printed.keys() - {"problems", "grid", "written"}}
        table = list(csv.DictReader(io.StringIO(trajscope("activity", logs, "--csv").out)))
        assert [(list(row), row["step"]) for row in evidence.calls()] == [(list(row), row["step"]) for row in table]
        assert [(row["run"], row["path"], row["state"]) for row in evidence.files()] == [("edits", "a.py", "changed")]


def test_outcomes_filters_and_changing_a_result(logs, tmp_path):
    (tmp_path / "grades.csv").write_text("run,passed\nb,yes\nz,no")
    with api.open_runs([logs / "a", logs / "b"], outcomes=tmp_path / "grades.csv") as evidence:
        evidence.runs()[0]["tools"].clear()
        a, b = evidence.runs(filter="outcome:success")
        assert (a["tools"], type(a["integrity"])) == (["look", "pay"], str)
        assert b["outcome"]["outside_grade"]["recorded"]["status"] == "failure"
        assert "(z)" in evidence.problems()[0]["message"]


def test_mistakes_are_explained(logs, tmp_path):
    with api.open_runs(logs) as evidence:
        for ask, words in (
            (lambda: evidence.diff("a", "c"), "the run c is none of"),
            (lambda: evidence.cohort(match="vibes"), "match must be one of"),
            (lambda: evidence.runs(filter="(("), r"\^"),
            (lambda: api.open_runs(tmp_path / "absent"), "absent"),
        ):
            with pytest.raises(api.TrajscopeError, match=words):
                ask()
    with pytest.raises(api.TrajscopeError, match="closed"):
        evidence.calls()


def test_a_script_needs_no_main_guard_and_no_qt_however_much_it_opens(logs, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import sys, threading, time
import viewer.cohort.measures, viewer.load.loading
from viewer.api import open_runs
viewer.load.loading._WORTH_WORKERS_BYTES = viewer.load.loading._FIRST_BATCH_BYTES = 1
viewer.cohort.measures._BYTES_WORTH_WORKERS = 0
# With a second thread, as in a notebook, workers cannot be forked.
threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
print("started", flush=True)
print(open_runs({str(logs)!r}).cohort()["runs"], "PySide6" in sys.modules)
""")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("started\n3 False\n", "")
    assert api.__all__ == ["Evidence", "TrajscopeError", "open_runs"]
