"""What the readers of coding agents' sessions share."""

import pytest

from tests.formats.logs import CALLS, LOGS, as_lines, opened, write

NAMES = ["copilot", "gemini", "gemini-printed", "qwen", "cursor-printed", "pi"]


@pytest.mark.parametrize("name", [f"{name}.jsonl" for name in NAMES])
def test_sessions_that_follow_each_other_in_a_file_are_separate_runs(tmp_path, name):
    first, second = as_lines(LOGS[name].build()), as_lines(LOGS[name].build(CALLS[:1]))
    runs, problems = opened(write(tmp_path / name, first + second.replace(b'"s"', b'"t"')))
    assert ({run.id: len(run.tools) for run, _ in runs}, problems) == ({"s": 2, "t": 1}, [])
