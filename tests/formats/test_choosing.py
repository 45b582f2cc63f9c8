"""Choosing a reader, refusing what has none, and other packages' readers."""

import json
import sys
import zipfile

import pytest

from tests.formats import logs
from tests.formats.logs import only_run, opened, write, write_log
from tests.support import LOOSE_RUN, manifest, reference_events, seal, trajscope
from viewer import assets
from viewer.formats import registry
from viewer.load.loading import load
from viewer.workers import Workers

BAD_INPUT = {
    "missing.json": (None, "no such file"),
    "empty.json": (b"", "empty"),
    "text.json": (b"hello\nworld", "not valid JSON"),
    "binary.eval": (bytes(range(256)), "not valid JSON"),
    "unknown.json": ({"a": 1}, "unknown format"),
    "flags.json": ({"debug": True, "colour": False}, "unknown format"),
    "calls.jsonl": ([{"id": 1, "name": "ls", "status": "ok"}] * 2, "unknown format"),
    "grades.json": ({"shop-1": True, "shop-2": False}, "holds grades"),
    "deep.json": (b"[" * 100_000, "nesting"),
    "wrong-type.json": (logs.tau2() | {"simulations": "none"}, "/simulations should be a list"),
    "newer.json": ({"format": "trajscope.manifest/2", "run_id": "r"}, "newer"),
    "atif-2.jsonl": ([{"type": "meta", "meta": {"schema_version": "ATIF-v2.0"}}, {"type": "step"}], "ATIF-v2.0"),
    "stub.zip": (b"PK\x03\x04 and no more", "zip archive is damaged"),
    "stub.gz": (b"\x1f\x8b\x08", "cut off"),
}


@pytest.mark.parametrize("name", BAD_INPUT)
def test_bad_input_is_named_with_its_cause_and_the_rest_opens(tmp_path, name):
    content, cause = BAD_INPUT[name]
    path = tmp_path / name if content is None else write(tmp_path / name, content)
    alone = trajscope("runs", path)
    assert alone.code == 2
    assert any(str(path) in line and cause in line for line in alone.err.splitlines()), alone.err
    beside = trajscope("runs", path, LOOSE_RUN, "--json")
    assert (beside.code, len(beside.json["runs"]), beside.json["problems"][0]["file"]) == (0, 1, str(path))


def test_a_wrong_type_in_a_run_is_named_and_is_a_gap(tmp_path):
    results = [*logs.tau_bench(), *logs.tau_bench()]
    results[1]["traj"][2]["tool_calls"] = 7
    (first, second), problems = opened(write(tmp_path / "t.json", results))
    assert [bool(logs.of_type(events, "gap")) for _, events in (first, second)] == [False, True]
    assert problems[0].message == "/1/traj/2/tool_calls should be a list, not 7"


def test_a_log_that_is_sound_but_empty_lists_no_run_and_cannot_be_verified(tmp_path):
    path = write(tmp_path / "t.json", logs.tau2(trials=0))
    assert (trajscope("runs", path).code, trajscope("verify", path).code) == (0, 2)


def test_worker_processes_give_the_same_runs(tmp_path):
    write(tmp_path / "logs/trajectory.json", logs.atif(continued_trajectory_ref="a.json"))
    write(tmp_path / "logs/a.json", logs.atif([("close", {}, "closed")]))
    write(tmp_path / "logs/b.json", logs.atif([]))
    with Workers() as workers:
        batches = list(load([str(tmp_path / "logs")], str(tmp_path), workers, format="atif"))
    assert [run.tools for loaded, _ in batches for run in loaded.runs] == [["find_order", "refund", "close"], []]


def test_unrelated_files_are_listed_once(tmp_path):
    write_log(tmp_path / "deep/er", "tau.json")
    for name, content in {"notes.txt": b"hi", "package.json": {"name": "x"}, ".DS_Store": b"\0"}.items():
        write(tmp_path / name, content)
    _, _, (problem,) = only_run(tmp_path)
    assert problem.message == "skipped 2 files of unknown format: notes.txt and package.json"


def test_a_manifest_or_a_transcript_opens_alone(tmp_path):
    assert only_run(write(tmp_path / "m.json", manifest()))[0].format == "manifest"
    assert only_run(write(tmp_path / "e.jsonl", reference_events()))[0].step_count == 4
    flat = only_run(write(tmp_path / "f.json", {"run_id": "r", "repository": {"commit": "9a032ac"}}))[0]
    assert flat.manifest().environment.repository.commit == "9a032ac"


@pytest.mark.parametrize("spelling", ["mt19937", "MT19937", 1])
def test_a_seed_state_names_its_algorithm_one_way(tmp_path, spelling):
    context = {"algorithm": spelling, "initial_seed": 2**127 + 1, "external_entropy_bypass": False}
    generator = only_run(write(tmp_path / "s.json", {"context": context}))[0].raw_manifest()["generators"]["main"]
    assert generator == {"algorithm": "MT19937", "seed": str(2**127 + 1)}


def test_format_overrides_the_choice(tmp_path):
    path = write_log(tmp_path, "tau.json")
    (run,) = trajscope("runs", path, "--format", "messages", "--json").json["runs"]
    assert (run["format"], run["tools"]) == ("messages", ["find_order", "refund"])
    assert trajscope("diff", path, path, "--format", "messages").code == 0
    wrong, unknown = (trajscope("runs", path, "--format", name) for name in ("temporal", "nonesuch"))
    assert (wrong.code, unknown.code) == (2, 2)
    assert "read as temporal" in wrong.err
    assert "tau-bench" in unknown.err


def test_format_leaves_an_inspect_archive_to_its_reader(tmp_path):
    log = logs.inspect_log()
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        archive.writestr("samples/1_epoch_1.json", json.dumps(log.pop("samples")[0]))
        archive.writestr("header.json", json.dumps(log))
    write_log(tmp_path, "tau.json")
    runs, problems = opened(tmp_path, format="messages")
    assert (sorted(run.format for run, _ in runs), problems) == (["inspect", "messages"], [])


@pytest.mark.parametrize("start", [b"\0", b"\n\0", b"\0\0", b"\0\0\0"])
def test_a_stray_nul_byte_does_not_make_a_file_utf16(tmp_path, start):
    run, _, (problem,) = only_run(write(tmp_path / "log.jsonl", start + logs.as_lines(logs.claude_code())))
    assert (run.tools, problem.message) == (["find_order", "refund"], "holds NUL bytes")


def test_format_reads_a_file_that_lacks_its_marks(tmp_path):
    path = write(tmp_path / "t.json", {key: value for key, value in logs.atif().items() if key != "schema_version"})
    assert opened(path)[0] == []
    assert opened(path, format="atif")[0][0][0].tools == ["find_order", "refund"]


def manual(page="formats.md"):
    return assets.asset("docs", page).read_text(encoding="utf-8")


def test_every_format_is_listed_and_in_the_manual():
    names = [one["name"] for one in trajscope("formats", "--json").json["formats"]]
    assert {fixture.reader for fixture in logs.LOGS.values()} <= set(names)
    assert [name for name in names if f"`{name}`" not in manual() or name not in trajscope("formats").out] == []


@pytest.fixture
def install(tmp_path, monkeypatch):
    def add_package(source):
        write(tmp_path / "site/shop_reader.py", source.encode())
        write(tmp_path / "site/shop-1.dist-info/METADATA", b"Name: shop\nVersion: 1\n")
        write(tmp_path / "site/shop-1.dist-info/entry_points.txt", b"[trajscope.readers]\nshop = shop_reader:READER\n")
        monkeypatch.syspath_prepend(tmp_path / "site")
        registry.plug_ins.cache_clear()

    yield add_package
    sys.modules.pop("shop_reader", None)
    registry.plug_ins.cache_clear()


def test_the_manuals_reader_works_as_a_plug_in(tmp_path, install):
    install(manual("readers.md").split("```python\n")[1].split("```")[0])
    path = write(
        tmp_path / "a.json", {"shop_log": 1, "ticket": 7, "calls": [{"tool": "refund", "in": {}, "out": "ok"}]}
    )
    run, _, problems = only_run(seal(tmp_path / "bundle", path))
    assert (run.format, run.tools, run.summary.task_id, problems) == ("shop", ["refund"], "shop/7", [])
    assert "plug-in" in trajscope("formats").out


def test_a_plug_in_can_read_what_is_not_json(tmp_path, install):
    install(
        "from viewer.formats import Draft, Reader\n"
        "def read(source):\n"
        "    draft = Draft(source, 'shell')\n"
        "    for word in source.data.decode().split():\n"
        "        draft.add('action', source.document(), name=word)\n"
        "    yield draft\n"
        "READER = Reader('shop', 'Shell history', lambda source: True, read, suffixes=('.history',))\n"
    )
    run, _, problems = only_run(write(tmp_path / "logs/a.history", b"ls pwd").parent)
    assert (run.tools, problems) == (["ls", "pwd"], [])


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit(1)",
        "READER = 7",
        "READER = Reader('atif', 'Taken', bool, list)",
        "READER = Reader('shop', 'Shop', lambda source: 1 / 0, list)",
        "READER = Reader('shop', 'Shop', bool, list, takes_bytes=lambda name, head: 1 / 0, suffixes=('.x',))",
        "READER = Reader('shop', 'Shop', lambda source: source.location.stem == 'odd', lambda source: 1 / 0)",
    ],
)
def test_a_broken_plug_in_is_a_problem_and_other_files_open(tmp_path, install, source):
    install("from viewer.formats import Reader\n" + source)
    outcome = trajscope("runs", write_log(tmp_path, "openai.json"), write(tmp_path / "odd.json", {}), "--json")
    assert (outcome.code, len(outcome.json["runs"])) == (0, 1)
    assert any(
        "shop" in problem["message"] and "unknown" not in problem["message"] for problem in outcome.json["problems"]
    )


PLUG_IN = """
from viewer.formats import *
def read(source):
    draft = Draft(source, 'shop')
    draft.add('action', source.document(), name='sell')
    yield draft
"""


def test_a_plug_in_that_says_yes_ranks_below_a_formats_marks_and_above_plain_messages(tmp_path, install):
    install(PLUG_IN + "READER = Reader('shop', 'Shop', lambda source: len(source.entries()) * 99, read, '3', ())")
    marked, plain = (only_run(write_log(tmp_path, name)) for name in ("tau.json", "openai.json"))
    assert (marked[0].format, marked[2], plain[0].provenance.reader, plain[2]) == ("tau-bench", [], ("shop", "3"), [])


def test_a_plug_in_can_read_what_would_be_refused(tmp_path, install):
    install(PLUG_IN + "READER = Reader('shop', 'Shop', lambda source: b'shop' in source.data, read)")
    for content in (b"PAR1 shop", {"v": 1, "id": "T-shop", "messages": []}):
        assert only_run(write(tmp_path / "log", content))[0].format == "shop"
    assert "Parquet" in opened(write(tmp_path / "log", b"PAR1"))[1][0].message


def test_the_best_score_wins(tmp_path, install):
    install(PLUG_IN + "READER = Reader('shop', 'Shop', lambda source: Score.DISTINCT, read)")
    run, _, problems = only_run(write_log(tmp_path, "tau.json"))
    assert (run.format, problems) == ("shop", [])


def test_a_tie_is_reported_and_format_settles_it(tmp_path, install):
    install(PLUG_IN + "READER = Reader('shop', 'Shop', lambda source: Score.MARKED, read)")
    path = write_log(tmp_path, "tau.json")
    assert "was read as tau-bench, but fits shop as well" in only_run(path)[2][0].message
    ((run, _),), problems = opened(path, format="shop")
    assert (run.tools, problems) == (["sell"], [])


def test_marks_are_found_behind_many_other_records(tmp_path):
    path = write(tmp_path / "s.jsonl", [{"type": "summary"}] * 100 + logs.claude_code())
    assert only_run(path)[0].format == "claude-code"


def test_a_reader_takes_a_binary_file_by_its_first_bytes(tmp_path, install):
    install(PLUG_IN + "READER = Reader('shop', 'Shop', bool, read, takes_bytes=lambda name, head: head[:4] == b'SHOP')")
    run, _, problems = only_run(write(tmp_path / "logs/any", b"SHOP\0\xff").parent)
    assert (run.tools, problems) == (["sell"], [])


@pytest.mark.parametrize(
    ("score", "winner", "ties"), [("DISTINCT", "shop", 0), ("MARKED", "openhands", 1), ("LIKELY", "openhands", 0)]
)
def test_folders_are_scored_too(tmp_path, install, score, winner, ties):
    install(
        PLUG_IN + f"find = lambda folder: [FolderLog('', list(folder.names), Score.{score})]\n"
        "folders = Folders(find, lambda log, names: read(log.open(log.root / min(names))))\n"
        "READER = Reader('shop', 'Shop', lambda source: False, read, folders=folders)"
    )
    for number, event in enumerate(logs.openhands()):
        write(tmp_path / f"logs/events/{number}.json", event)
    run, _, problems = only_run(tmp_path / "logs")
    assert (run.format, ["fits shop" in problem.message for problem in problems]) == (winner, [True] * ties)


@pytest.mark.parametrize(
    ("kinds", "numbers"),
    [
        ("old old", None),
        ("new old new old", (2, 4)),
        ("old new", (1,)),
        ("gone old gone new old gone", (0, 1, 0, 3, 0)),
        ("new", ()),
        ("old mixed", ()),
    ],
)
def test_a_corrected_reader_says_where_its_old_steps_are(tmp_path, install, kinds, numbers):
    install(
        "from viewer.formats import Draft, Reader\n"
        "def read(source):\n"
        "    draft = Draft(source, 'shop')\n"
        "    for kind in source.entries():\n"
        "        if kind.value == 'gone': draft.mark_dropped()\n"
        "        elif kind.value == 'mixed': draft.mark_unmappable()\n"
        "        else: event = draft.add('action', kind, name='sell')\n"
        "        if kind.value == 'new': draft.mark_new(event)\n"
        "    yield draft\n"
        "READER = Reader('shop', 'Shop', bool, read, '2')\n"
    )
    assert only_run(write(tmp_path / "a.json", kinds.split()))[0].provenance.renumbered == numbers


def test_a_record_that_a_reader_passes_over_is_reported(tmp_path, install):
    install(
        "from viewer.formats import Draft, Reader\n"
        "def read(source):\n"
        "    draft = Draft(source, 'shop')\n"
        "    for record in draft.each(source.stream(), known={'ping'}):\n"
        "        if record.get('type') == 'sell': draft.add('action', record, name='sell')\n"
        "        if record.get('type') == 'title': draft.used()\n"
        "    yield draft\n"
        "READER = Reader('shop', 'Shop', bool, read)\n"
    )
    path = write(tmp_path / "a.jsonl", [{"type": kind} for kind in ("title", "ping", "buy", "buy", "sell", "buy")])
    _, events, (problem,) = only_run(path)
    assert (problem.line, problem.message) == (3, "3 records of type buy were not read")
    assert [event["type"] for event in events] == ["gap", "action", "gap"]
    assert trajscope("diff", path, path).code == 3
