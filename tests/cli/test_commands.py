import os
import subprocess
import sys

from tests.support import LOOSE_RUN, call, calls, trajscope, write_run

WITHOUT_QT = "import sys; sys.modules['PySide6'] = sys.modules['pyqtgraph'] = None; from viewer.cli import main; main()"


def without_display(*arguments, **environment):
    bare = {name: value for name, value in os.environ.items() if not name.endswith(("DISPLAY", "QT_QPA_PLATFORM"))}
    command = [sys.executable, "-c", WITHOUT_QT, *map(str, arguments)]
    return subprocess.run(command, env=bare | environment, capture_output=True, check=False)


def test_help_loads_no_heavy_library():
    code = "import sys, viewer.cli.app; print(*{'pydantic', 'numpy', 'networkx', 'rich', 'PySide6'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_the_tree_is_readable(tmp_path):
    write_run(tmp_path / "cheap", [*calls(["look", "look"]), *call("pay", {"amount": 5})])
    write_run(tmp_path / "dear", [*calls(["look", "look"]), *call("pay", {"amount": 500})], {"agent.version": "9"})
    lines = [line.strip() for line in trajscope("tree", tmp_path).out.splitlines()]
    assert lines[1].startswith("These 2 runs share the first 2 actions and part at step 3.")
    assert lines[3:6] == ["steps 1–2: look ×2", "◇ fork after step 2 [A]", "├─ step 3: pay (amount 5)"]
    assert lines[-1] == "1 tree · match: action · no masks"


def test_runs_can_be_grouped_by_hand(tmp_path):
    for name in "ab":
        write_run(tmp_path / name, calls(["look", name]), {"task.id": name})
    assert len(trajscope("tree", tmp_path, "--json").json["trees"]) == 2
    [tree] = trajscope("tree", tmp_path, "--group", "both", "--json").json["trees"]
    assert [fork["after_step"] for fork in tree["forks"]] == [1]


def test_evidence_cannot_steer_the_terminal_even_in_an_ascii_locale(tmp_path):
    write_run(tmp_path / "run", calls(["\x1b[2J[bold]日本\ud800"]), run_id="\x07bell")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = without_display("tree", tmp_path, **ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\x1b[2J[bold]\u65e5\u672c\ud800" in done.stdout
    assert rb"\x07bell" in done.stdout


def test_without_a_display_the_demo_prints_and_the_window_explains():
    if sys.platform == "linux":
        demo = without_display("demo")
        assert demo.returncode == 0
        for expected in (b"fork after step", b"dmissible", b"ejected"):
            assert expected in demo.stdout
        assert b"no display" in without_display(LOOSE_RUN).stderr
    refused = without_display(LOOSE_RUN, QT_QPA_PLATFORM="offscreen")
    assert (refused.returncode, b"the window cannot start" in refused.stderr) == (2, True)
