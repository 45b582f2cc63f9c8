"""The manual's commands run as it says, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

from tests.cli import json_reference
from tests.support import trajscope
from viewer.assets import asset
from viewer.cli.app import trajscope as command_group

README = Path(__file__).parents[2] / "README.md"
PAGES = sorted(asset("docs").glob("*.md"))


def run_commands_of(page):
    lines = [
        line
        for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        for line in block.splitlines()
    ]
    commands = [line for line in lines if line.startswith("trajscope ")]
    for line in commands:
        stated = re.search(r"# exits with (\d)", line)
        outcome = trajscope(*shlex.split(line, comments=True)[1:])
        assert outcome.code == (int(stated[1]) if stated else 0), (line, outcome.out, outcome.err)
    return commands


def test_the_walkthroughs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(run_commands_of(asset("docs", "walkthroughs.md"))) > 10


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_commands_of(README)


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    links = {
        page: {
            (page.parent / target.partition("#")[0]).resolve()
            for target in re.findall(r"\]\((?!http|#)([^) ]+)\)", page.read_text("utf-8"))
        }
        for page in (README, *PAGES)
    }
    assert [(page.name, target) for page, targets in links.items() for target in targets if not target.exists()] == []
    assert {page.resolve() for page in PAGES} <= links[README]


def test_every_command_is_in_the_manual():
    page = asset("docs", "command-line.md").read_text("utf-8")
    assert [name for name in command_group.commands if f"`{name}`" not in page] == []


def test_the_json_reference_is_what_the_commands_print(tmp_path):
    assert json_reference.page(tmp_path) == json_reference.PAGE.read_text("utf-8")
