import hashlib
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.report.papers import DATE, long_pair, pair, report, squeezed
from tests.support import LOOSE_RUN, call, calls, trajscope, write_run
from viewer.report.render import pdf

COMMIT = "environment.repository.commit"
COVER = ("--title", "Refund incident", "--case-number", "IR-14", "--examiner", "Audit desk")


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    """A signed bundle of two runs that part at step 3, with drift of each kind, and the report on it."""
    folder = tmp_path_factory.mktemp("incident")
    start = calls(["look", "read"])
    drift = {COMMIT: "f" * 40, "agent.version": "9.9", "task.seed_disclosure": "withheld"}
    runs = pair(folder / "runs", start + call("pay", {"amount": 2**127}), start + call("pay", {"amount": 2**127 + 1}))
    manifest = json.loads((runs / "second/manifest.json").read_bytes())
    model = next(iter(manifest["models"]))
    shutil.rmtree(runs / "second")
    drift[f"models.{model}.parameters.temperature"] = 1.75
    drift[f"models.{model}.requested"] = "gpt-4o"
    write_run(runs / "second", start + call("pay", {"amount": 2**127 + 1}), drift)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAJSCOPE_HOME", str(folder / "home"))
        patch.setenv("TRAJSCOPE_PASSPHRASE", "a test key")
        assert trajscope("keygen", folder / "key").code == 0
        assert trajscope("seal", runs, "-o", folder / "bundle", "--key", folder / "key").code == 0
        return report(folder / "report.pdf", folder / "bundle", "--trust", folder / "key.pub", *COVER)


def test_page_one_stands_alone(incident):
    for words in (
        "Refund incident",
        "IR-14",
        "Audit desk",
        "2026-03-01 09:30:00 UTC",
        "Two runs, from bundle",
        "These runs share the first 2 actions and part at step 3.",
        f"pay: arguments.amount = {2**127}",
        f"pay: arguments.amount = {2**127 + 1}",
        f"Environment: {COMMIT}",
        "Algorithm: agent.version",
        "parameters.temperature",
        "Unchanged since it was sealed by",
        "bundle: both runs",
        "seeded replay is",
        "It is not a legal finding.",
    ):
        assert incident.says(words, page=1), words
    assert incident.pages[1].startswith("Contents")


def test_every_section_is_bookmarked_at_its_page(incident):
    marks = [mark for mark in incident.reader.outline if not isinstance(mark, list)]
    assert [mark.title.lstrip("0123456789 ") for mark in marks] == [
        *("Summary", "Contents", "Notes", "What it did", "Graph", "Drift", "Steps around each fork"),
        *("Outcome checks", "Findings", "Reviewability", "Evidence", "Method", "What this report does not show"),
    ]
    for mark in marks[1:]:
        assert incident.says(mark.title, page=incident.reader.get_destination_page_number(mark) + 1)


def test_the_sections_say_what_the_commands_say(incident):
    bundle = incident.path.parent / "bundle"
    for run in trajscope("verify", bundle, "--json").json["runs"]:
        for answer in run["reviewability"]:
            assert incident.says(answer["question"])
        failed = [item for item in run["findings"] if item["result"] == "fail"]
        assert failed or run["id"] == "first"
        for item in failed:
            assert incident.says(item["message"]) and incident.says(item["remedy"].replace("`", ""))
    for item in trajscope("diff", f"{bundle}#first", f"{bundle}#second", "--json").json["drift"]:
        assert incident.says(item["path"]) and incident.says(str(item["b"]))
    for words in ("found gpt-4o", "Same patch on the same base", "Original failure reproduced", "withheld (1 run)"):
        assert incident.says(words), words


def test_every_hash_is_found_whole(incident):
    bundle = incident.path.parent / "bundle"
    files = [path for path in (bundle / "data").rglob("*") if path.is_file()]
    assert len(files) >= 9
    for path in files:
        assert hashlib.sha256(path.read_bytes()).hexdigest() in incident.text, path
    [signer] = incident.data["runs"][0]["signers"]
    assert signer["trusted"] and signer["key"] in incident.text
    assert "f" * 40 in incident.text


def test_it_is_numbered_archival_and_self_contained(incident):
    pages, root = incident.reader.pages, incident.reader.root_object
    for number, text in enumerate(incident.pages, 1):
        assert f"page {number} of {len(pages)}" in text
    metadata = root["/Metadata"].get_data().decode()
    assert re.search(r"pdfaid:part>3<", metadata) and re.search(r"pdfaid:conformance>B<", metadata)
    assert root["/OutputIntents"] and root["/AF"][0]["/AFRelationship"] == "/Data"
    assert (incident.reader.metadata.title, incident.reader.metadata.author) == ("Refund incident", "Audit desk")
    fonts = [font["/DescendantFonts"][0] for page in pages for font in page["/Resources"]["/Font"].values()]
    assert all("/FontFile2" in font["/FontDescriptor"] for font in fonts)
    assert {re.search("NotoSans|DejaVuSans|$", font["/BaseFont"])[0] for font in fonts} == {"NotoSans", "DejaVuSans"}
    assert not any(page.images for page in pages), "the graph is vectors"
    assert round(pages[0].mediabox.width) == 595


def test_identical_bytes_from_moved_evidence_without_qt_or_a_display(incident, tmp_path):
    folder = incident.path.parent
    shutil.copytree(folder / "bundle", tmp_path / "elsewhere/bundle")
    (tmp_path / "typst.py").write_text("raise SystemExit('a file beside the evidence was run')")
    arguments = ["report", "elsewhere/bundle#second", "elsewhere/bundle#first", "-o", "again.pdf", "--date", DATE]
    script = "import sys; sys.modules['PySide6'] = None; from viewer.cli import main; main()"
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    subprocess.run(
        [sys.executable, "-P", "-c", script, *arguments, *COVER, "--trust", folder / "key.pub"],
        cwd=tmp_path,
        env=environment | {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"},
        check=True,
    )
    assert (tmp_path / "again.pdf").read_bytes() == incident.path.read_bytes()
    assert folder.name not in incident.text + json.dumps(incident.data)


def test_the_attachment_is_the_json_export(incident, tmp_path):
    folder = incident.path.parent
    report(tmp_path / "alone.json", folder / "bundle", "--trust", folder / "key.pub", *COVER)
    assert (tmp_path / "alone.json").read_bytes() == incident.reader.attachments["report.json"][0]


def test_any_text_is_drawn_or_escaped_and_never_markup(tmp_path):
    markup = '#panic("x") *b* $x$ <l> @r ]] </text>&amp;'
    odd = "漢字かな한글 🦜 \x00\x1b \u202e \ud800 \ue000 \U0010ffff ❤\ufe0f 한\u064e e\u0301 กิ مرحبا"
    runs = pair(tmp_path / "runs", call(markup[:30], {"a": markup}), call(odd, {"a": odd}), {"task.name": odd + markup})
    paper = report(tmp_path / "r.pdf", runs, "--title", markup, "--examiner", odd, "--paper", "letter")
    assert paper.says(markup, page=1)
    for words in ("漢字かな한글", r"\U0001f99c", r"\x00\x1b", r"\u202e", r"\ud800", r"\ue000", r"한\u064e"):
        assert paper.says(words), words
    assert not any("/Annots" in page for page in paper.reader.pages[2:])
    assert tuple(paper.reader.pages[0].mediabox)[2:] == (612, 792)


def test_a_long_comparison_repeats_headers_and_counts_what_it_leaves_out(tmp_path):
    paper = report(tmp_path / "r.pdf", long_pair(tmp_path / "runs", 400), "--without", "reviewability")
    [comparison] = paper.data["comparisons"]
    shown = [row["differs"] for row in comparison["steps"]]
    assert (comparison["step_rows"], comparison["differing_rows"], len(shown)) == (400, 41, 60)
    differing, equal = 41 - shown.count(True), 359 - shown.count(False)
    assert paper.says(f"Left out for length: {differing} differing steps and {equal} equal steps.")
    assert paper.says("The examiner left out: reviewability.") and not paper.says("Which inputs were mutable?")
    with_steps = [page for page in paper.pages[1:] if '{"path"' in squeezed(page)]
    assert len(with_steps) > 3 and all("Call and result" in page for page in with_steps)
    digests = set(re.findall(r"[0-9a-f]{64}", json.dumps(comparison["steps"])))
    assert len(digests) > 20 and all(digest in paper.text for digest in digests)


def test_page_one_holds_at_its_fullest(tmp_path):
    for at in range(7):
        name = f"{at}{'W' * 70}"
        drift = {f"environment.flags.{name}": 1, f"agent.{name}": 1, f"models.{name}.parameters.seed": at}
        write_run(tmp_path / "runs" / name, calls([name] * 12), drift | {"task.name": name, "outcome.status": name})
    cover = ("--title", "W" * 200, "--examiner", "W" * 200, "--case-number", "W" * 200)
    paper = report(tmp_path / "r.pdf", tmp_path / "runs", "--paper", "letter", *cover)
    assert paper.says("It is not a legal finding.", page=1) and paper.pages[1].startswith("Contents")


def test_a_failed_export_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    output = tmp_path / "out/report.pdf"
    output.parent.mkdir()
    output.write_bytes(b"the earlier report")
    (tmp_path / "report.typ").write_text('#panic("out of paper")')
    monkeypatch.setattr(pdf, "asset", lambda *parts: tmp_path / parts[-1])
    outcome = trajscope("report", LOOSE_RUN, "-o", output)
    assert outcome.code == 2 and "could not be typeset" in outcome.err and "out of paper" in outcome.err
    assert [path.read_bytes() for path in output.parent.iterdir()] == [b"the earlier report"]


def test_the_four_tau2_runs(corpus, tmp_path):
    files = sorted(corpus.glob("tau2/airline-task8-*.json"))
    paper = report(tmp_path / "r.pdf", *files)
    assert paper.says("These 4 runs share the first 6 actions and part at step 7.", page=1)
    assert paper.says("Unsealed, so a change would not show", page=1) and paper.says("get_reservation_details ×5")
    assert all(hashlib.sha256(file.read_bytes()).hexdigest() in paper.text for file in files)
