import json

import pytest
from jsonschema import Draft202012Validator

from tests.support import AWKWARD_RUN, LOOSE_RUN, SAMPLES, manifest, trajscope
from viewer.assets import asset


def validator(name):
    schema = trajscope("schema", name).json
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("name", ["manifest", "event", "case"])
def test_the_published_schema_is_the_generated_one(name):
    assert json.loads(asset("schemas", f"{name}.schema.json").read_bytes()) == trajscope("schema").json[name]


@pytest.mark.parametrize("run", [LOOSE_RUN, AWKWARD_RUN])
def test_the_reference_runs_are_valid(run):
    validator("manifest").validate(json.loads((run / "manifest.json").read_bytes()))
    events = validator("event")
    for line in (run / "events.jsonl").read_bytes().splitlines():
        events.validate(json.loads(line))


def test_the_frozen_case_is_valid():
    validator("case").validate(json.loads((SAMPLES / "case-v1.trajcase").read_bytes()))


def test_wrong_types_are_invalid_and_unknown_fields_are_not():
    assert not validator("manifest").is_valid(manifest({"models.main.requested": 4}))
    assert validator("manifest").is_valid(manifest({"task.novel": [1]}))
    assert not validator("event").is_valid({"seq": 0, "type": "action"})
    assert validator("event").is_valid({"seq": 0, "type": "novel", "name": 4})


def test_the_shell_completes_commands_and_choices():
    assert "_TRAJSCOPE_COMPLETE" in trajscope("completion", "zsh").out

    def complete(words):
        asked = {"_TRAJSCOPE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return trajscope(env=asked, prog_name="trajscope").out.split()

    assert complete("trajscope ver") == ["plain,verify"]
    assert complete("trajscope verify --mode ex") == ["plain,exact"]
