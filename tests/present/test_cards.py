import base64
import gzip
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support import AWKWARD_RUN, call, seal, write_run
from viewer.case.evidence import Evidence
from viewer.errors import TrajscopeError
from viewer.present.cards import TooLarge, read_card
from viewer.present.original import original_of
from viewer.present.passages import Look, Passage, PassageMaker
from viewer.store.events import continued_input

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
ENCODED = base64.b64encode(PNG).decode()


@pytest.fixture
def evidence():
    with Evidence() as opened:
        yield opened


def passages(value):
    return PassageMaker(lambda digest: None).passages("", value)


def texts(card):
    return [passage.text() for passage in card.passages]


@given(st.lists(st.tuples(st.sampled_from(["\n", "é", "😀", "a line\n", "x"]), st.integers(0, 9000)), max_size=4))
def test_pages_are_small_and_join_to_the_whole_text(pieces):
    text = "".join(piece * times for piece, times in pieces)
    passage = Passage.of_text("", Look.CODE, text)
    pages = [passage.page(number) for number in range(len(passage.page_starts))]
    assert "".join(pages) == text
    assert all(len(page) <= 12_000 and page.count("\n") <= 200 for page in pages)


@pytest.mark.parametrize(
    ("value", "looks"),
    [
        ('{"a": 1}', ["json"]),
        ("--- a\n+++ b\n@@ -1 +1 @@\n-x\n+y\n", ["diff"]),
        ({"path": "a.py", "old_str": "x\ny", "new_str": "x\nz"}, ["json", "diff"]),
        ({"command": "cat <<E\nline\nE", "timeout": 3}, ["json", "code"]),
        (
            [
                {"type": "text", "text": "see"},
                {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}},
            ],
            ["code", "image"],
        ),
        ({"type": "image", "source": {"type": "base64", "data": ENCODED}}, ["json", "image"]),
        ({"type": "image_url", "image_url": {"url": "https://example.test/a.png"}}, ["json"]),
        ("data:image/svg+xml;base64," + base64.b64encode(b"<svg>" + b" " * 40 + b"</svg>").decode(), ["code"]),
    ],
)
def test_a_value_is_shown_by_its_shape(value, looks):
    assert [passage.look for passage in passages(value)] == looks


KEYS = st.sampled_from(["role", "type", "content", "text", "parts", "thinking", "old_str", "new_str", "x"])
SHAPES = st.recursive(
    st.sampled_from([None, 0, "", "text", "tool_use", "user", "a\nb", "MARK"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(SHAPES)
@example({"role": "MARK", "type": "text", "text": "a"})
@example({"role": "user", "content": "", "x": "MARK"})
def test_no_shape_loses_text(value):
    shown = "".join(passage.title + passage.text() for passage in passages(value))
    assert ("MARK" in shown) == ("MARK" in json.dumps(value))


@pytest.mark.parametrize("is_continued", [False, True])
def test_a_model_call_shows_only_what_is_new(tmp_path, evidence, is_continued):
    opening = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    later = [
        {"role": "tool", "content": "a.txt"},
        {"role": "tool", "result": "a.txt"},
        {"role": "system", "content": "Injected reminder"},
    ]
    events = [
        {"type": "message", "role": "user", "text": "Hello"},
        {"type": "model_call", "model": "main", "input": opening, "output": "Looking."},
        {"type": "message", "role": "agent", "text": "Looking."},
        *call("ls", {}, "a.txt"),
        {
            "type": "model_call",
            "model": "main",
            "input": continued_input(1, 2, later) if is_continued else opening + later,
            "output": "Unsaid",
        },
    ]
    run = evidence.open_one(str(write_run(tmp_path / "r", events)))
    assert texts(read_card(run, 1)) == ["Be brief."]
    assert texts(read_card(run, 5)) == ["Injected reminder", "Unsaid"]
    assert read_card(run, 5).more == "Full input (5 messages) and output"
    assert texts(read_card(run, 5, whole=True))[:3] == ["Be brief.", "Hello", "a.txt"]


def test_artifacts_are_shown_if_held_and_said_to_be_missing_if_not(tmp_path, evidence):
    run = evidence.open_one(str(seal(tmp_path / "b.zip", AWKWARD_RUN)))
    assert "five days" in texts(read_card(run, 3))[0]
    with pytest.raises(TooLarge):
        read_card(run, 3, budget=1000)
    assert "Not retained" in passages({"$artifact": "0" * 64})[0].text()


CHAT = [
    {"role": "user", "content": "Hi ]} é"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "c", "type": "function", "function": {"name": "ls", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "c", "content": "a.txt"},
]


@pytest.mark.parametrize("form", ["plain", "gzip", "sealed"])
def test_the_original_of_a_logs_event_is_its_own_bytes_and_line(tmp_path, evidence, form):
    text = json.dumps({"messages": CHAT}, indent=3, ensure_ascii=False)
    path = tmp_path / ("chat.json.gz" if form == "gzip" else "chat.json")
    path.write_bytes(gzip.compress(text.encode()) if form == "gzip" else text.encode())
    run = evidence.open_one(str(seal(tmp_path / "b.zip", path) if form == "sealed" else path))
    original = original_of(run, run.transcript.steps.result_event[0])
    assert json.loads(original.passage.data) == CHAT[2]
    assert "".join(text.splitlines(keepends=True)[original.line - 1 :]).lstrip().startswith(original.passage.text())
    assert bool(original.remark) == (form == "gzip")


def test_a_changed_log_is_not_passed_off_as_the_original(tmp_path, evidence):
    path = tmp_path / "chat.json"
    path.write_text(json.dumps({"messages": CHAT}))
    run = evidence.open_one(str(path))
    path.write_text(path.read_text().replace("a.txt", "b.txt"))
    with pytest.raises(TrajscopeError, match="changed on disk"):
        original_of(run, 0)


def test_every_real_log_gives_cards_and_originals(corpus, evidence):
    runs = list({run.provenance.location: run for run in evidence.open([str(corpus)]) if len(run.transcript)}.values())
    assert len({run.format for run in runs}) > 10
    for run in runs:
        for position in range(min(len(run.transcript), 12)):
            assert read_card(run, position).title
        for position in run.transcript.steps.action_event[:1]:
            original = original_of(run, position)
            assert original.line, f"{run.label}: {original.remark}"
