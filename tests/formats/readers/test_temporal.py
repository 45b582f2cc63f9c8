from tests.formats.fixtures import CALLS, PROMPT, REPLY
from tests.formats.fixtures.temporal import temporal
from tests.formats.logs import only_run, write
from tests.support import trajscope


def test_the_readable_download_is_the_same_history(tmp_path):
    readable = temporal()
    values = [PROMPT, *(value for _, *pair in CALLS for value in pair), REPLY]
    for event, value in zip(readable["events"], values, strict=True):
        attributes = next(fields for key, fields in event.items() if key.endswith("Attributes"))
        holder = attributes.get("input") or attributes["result"]
        holder["payloads"] = [{"metadata": {"encoding": "json/plain"}, "data": value}]
    assert trajscope("diff", write(tmp_path / "a.json", temporal()), write(tmp_path / "b.json", readable)).code == 0


def test_only_model_activities_count_tokens(tmp_path):
    reply = {"usage": {"input_tokens": 5, "output_tokens": 2}}
    history = temporal([(name, {}, reply) for name in ("invoke_model_activity", "meter", "invoke_model_activity")])
    source = only_run(write(tmp_path / "h.json", history))[0].raw_manifest()["capture"]["source"]
    assert source["totals"] == {"input_tokens": 10, "output_tokens": 4}
