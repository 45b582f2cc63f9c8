"""The table of model names."""

import pytest

from tests.support import trajscope, write_run
from viewer.model.manifest import Model
from viewer.verify.pinning import PinningTable

NAMES = {
    "pinned": """
        claude-sonnet-4-5-20250929 claude-opus-4-7 claude-sonnet-5 claude-haiku-4-5@20251001 claude-3-5-sonnet-20241022
        anthropic.claude-sonnet-4-5-20250929-v1:0 anthropic.claude-opus-4-6-v1 us.anthropic.claude-opus-4-7
        gpt-4o-2024-08-06 gpt-4-0613 gpt-4-0125-preview openai/GPT-4.1-2025-04-14 o3-2025-04-16 gemini-2.0-flash-001
        us-gov.anthropic.claude-3-5-sonnet-20240620-v1:0 au.anthropic.claude-sonnet-4-6 claude-3-5-sonnet-v2@20241022
        arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-3-haiku-20240307-v1:0:200k claude-opus-4-6[1m]
        projects/p/locations/l/publishers/google/models/gemini-1.5-pro-002 vertex_ai/claude-opus-4@20250514
        openai:gpt-4o-mini-2024-07-18 computer-use-preview-2025-03-11 o4-mini-deep-research-2025-06-26
    """,
    "floating": """
        claude-sonnet-4-5 claude-haiku-4-5 claude-3-5-sonnet-latest opus gpt-4o gpt-5.5 gpt-4o-mini chatgpt-4o-latest
        gemini-flash-latest gemini-2.0-flash gemini-3-pro-preview ollama/llama3 ollama/llama3:8b llama3:latest
        gpt-4o-audio-preview o3-deep-research anthropic:claude-sonnet-4-0 gemini-1.0-pro-vision deepseek/deepseek-chat
        arn:aws:bedrock:us-east-1:000000000000:default-prompt-router/anthropic.claude:1
    """,
    "unknown": """
        gpt-5.6-sol gpt-6-astra gemini-2.5-pro amazon.nova-pro-v1:0 house-model
        arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc
        azure/gpt-4o-2024-08-06 azure/gpt-4o azure_ai/claude-opus-4-7 azure:gpt-4-0613 gpt-35-turbo-0613
        gpt-4o-staging-2024-08-06 gpt-house-1106 claude-house-5 claude-proxy-20250101 gemini-tuned-001
        tunedModels/gemini-1.5-pro-001 arn:aws:bedrock:us-east-1:000000000000:imported-model/claude-opus-4-7
    """,
}


@pytest.mark.parametrize("status", NAMES)
def test_names(status):
    table, names = PinningTable.load(), NAMES[status].split()
    assert {name: table.of_name(name)[0] for name in names} == dict.fromkeys(names, status)


@pytest.mark.parametrize(("revision", "status"), [("a" * 40, "pinned"), ("main", "floating"), ("v1.0", "floating")])
def test_a_revision_pins_only_if_it_is_a_commit(revision, status):
    assert PinningTable.load().of_model(Model(requested="org/model", revision=revision))[0] == status


def test_the_user_extends_and_overrules_the_table(own_settings, tmp_path):
    rows = {r"house-\d+": "pinned", "gpt-4o-.*": "floating"}
    table = "".join(f"[[model]]\npattern = '{pattern}'\nstatus = '{status}'\n" for pattern, status in rows.items())
    (own_settings / "models.toml").write_text(table)
    for number, (name, verdict) in enumerate({"house-7": "admissible", "gpt-4o-2024-08-06": "rejected"}.items()):
        run = write_run(tmp_path / str(number), models={"main": {"requested": name}})
        assert trajscope("verify", run, "--json").json["runs"][0]["modes"]["live"]["verdict"] == verdict


@pytest.mark.parametrize(
    "content",
    ["[[model]\n", "[[model]]\npattern = 'a'\n", "[[model]]\npattern = '('\nstatus = 'pinned'\n", "model = 3\n"],
)
def test_a_faulty_table_is_named(content, own_settings, tmp_path):
    (own_settings / "models.toml").write_text(content)
    outcome = trajscope("verify", write_run(tmp_path / "a"))
    assert (outcome.code, "models.toml" in outcome.err) == (2, True)
