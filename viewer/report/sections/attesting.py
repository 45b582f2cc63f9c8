"""The sections on whether the record can be relied on: findings, reviewability, notes, evidence and method."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from viewer.graph.masks import MaskKind
from viewer.graph.match import MatchRule
from viewer.model.manifest import Json
from viewer.report.document import Block, Cell, Column, Heading, Line, Table, cell, facts
from viewer.report.sections import examining
from viewer.report.sections.first_page import redaction_sentence
from viewer.report.sections.reading import STYLES, Reading
from viewer.text import count, listed, one_line
from viewer.verify.finding import Mode, Result, Verdict

_MOST_FILES = 12
_MOST_ANSWERS = 4
_MOST_VARIANTS = 4


def findings(reading: Reading) -> Iterator[Block]:
    mode = reading.data["method"]["mode"]
    yield Line(
        "Every rule was run on the bytes as read again from disk. In a replay mode, one fail rejects the run, and one "
        "unknown leaves it undetermined. A warning changes no verdict.",
    )
    yield Heading("Answers for each run", 2)
    runs, omitted = reading.some(reading.runs, "run's answers", "runs' answers")
    columns = [Column("Run"), Column("Verdict and signer", 122), *(Column(each.capitalize(), 88) for each in Mode)]
    yield Table(columns, [_answers(reading, run) for run in runs])
    yield from omitted
    groups: dict[tuple[Any, ...], list[tuple[str, Json]]] = defaultdict(list)
    for run in reading.runs:
        for item in run["findings"]:
            key = (list(Result).index(item["result"]), item["rule"], item["message"], tuple(item["modes"]))
            groups[key].append((run["id"], item))
    ranks = {(finding.rule, finding.message): at for at, (finding, _) in enumerate(reading.reasons)}
    ordered = [groups[key] for key in sorted(groups, key=lambda key: (ranks.get(key[1:3], len(ranks)), key[:2]))]
    for title, bears in ((f"On the seal, the signer and {mode} replay", True), ("On the other replay modes", False)):
        chosen = [group for group in ordered if (not (modes := group[0][1]["modes"]) or mode in modes) == bears]
        shown, omitted = reading.some(chosen, "finding")
        yield Heading(title, 2)
        if shown:
            yield Table([Column("Result", 58), Column("Finding")], [_finding(reading, group) for group in shown])
        else:
            yield Line("Every rule that applies passed.")
        yield from omitted
    if passed := sorted(set.intersection(*(set(run["passed"]) for run in reading.runs))):
        yield Line(f"Passed for every run: {', '.join(passed)}.", "quiet")


def _answers(reading: Reading, run: Json) -> list[Cell]:
    verdict = Verdict(run["verdict"])
    return [
        [
            Line(reading.name(run["id"]), "strong"),
            *(Line(mark.replace("_", " ").lower(), "bad") for mark in run["marks"]),
        ],
        [Line(f"{verdict.mark} {verdict.capitalize()}", STYLES[verdict]), Line(run["signer_text"], "quiet")],
        *(reading.replay(run, mode) for mode in Mode),
    ]


def _finding(reading: Reading, group: list[tuple[str, Json]]) -> list[Cell]:
    """One message, with each place and value that it was found with."""
    item, result = group[0][1], Result(group[0][1]["result"])
    variants: dict[tuple[Any, ...], list[tuple[str, Json]]] = defaultdict(list)
    for run_id, found in group:
        variants[found["step"], found["expected"], found["found"]].append((run_id, found))
    lines = [Line(item["message"], "strong"), Line(" · ".join(filter(None, (item["rule"], *item["modes"]))), "quiet")]
    most = len(variants) if reading.data["full"] else _MOST_VARIANTS
    for members in list(variants.values())[:most]:
        first, names = members[0][1], reading.names(run_id for run_id, _ in members)
        place = _place(first) if len(members) == 1 else f"step {first['step']}" if first["step"] else ""
        lines.append(Line(f"{names}, at {place}" if place else names, "plain", "in"))
        lines += [Line(first[name], "code", name) for name in ("expected", "found") if first[name] is not None]
    lines += reading.omit(len(variants) - most, "repeat of a finding", "repeats of findings")
    lines += [Line(item["remedy"].replace("`", ""), "plain", "remedy")] if item["remedy"] else []
    return [cell(f"{result.mark} {result}", STYLES.get(result, "strong")), lines]


def _place(finding: Json) -> str:
    numbers = (f"{name} {finding[name]}" for name in ("step", "seq", "line") if finding[name] is not None)
    return ", ".join(filter(None, (*numbers, finding["file"])))


def reviewability(reading: Reading) -> Iterator[Block]:
    yield Line("Five questions that a reviewer asks of any run, answered from the findings.")
    rows: list[list[Cell]] = []
    for at, asked in enumerate(reading.runs[0]["reviewability"]):
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for run in reading.runs:
            groups[run["reviewability"][at]["standing"], run["reviewability"][at]["answer"]].append(run["id"])
        worst_first = sorted(groups, key=lambda key: (key[0] != "not established", key[0] == "clear"))
        most = len(groups) if reading.data["full"] else _MOST_ANSWERS
        for number, (standing, answer) in enumerate(worst_first[:most]):
            question = cell(asked["question"], "strong") * (number == 0)
            lines = [*question, Line(answer), Line(f"For {reading.names(groups[standing, answer])}.", "quiet")]
            rows.append([cell(standing.capitalize(), STYLES.get(standing, "strong")), lines])
        if omitted := reading.omit(len(groups) - most, "other answer"):
            rows.append([omitted])
    yield Table([Column("Standing", 78), Column("Question and answer")], rows)


def evidence(reading: Reading) -> Iterator[Block]:
    yield Line(
        "Each digest is the SHA-256 of a file's stored bytes, as sha256sum prints it. A run's content digest is "
        "trajscope's own, and stays the same when the run is moved or sealed."
    )
    yield from examining.custody(reading)
    yield from examining.authenticity(reading)
    trusted = {entry["key"]: entry["name"] for entry in reading.data["method"]["trusted_keys"]}
    runs, omitted = reading.some(reading.runs, "run's evidence", "runs' evidence")
    sources: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for run in runs:
        sources[run["source"], run["bundle_fingerprint"] or ""].append(run)
    for (source, fingerprint), members in sources.items():
        yield Heading(one_line(source, 120), 2)
        own = dict.fromkeys(file["sha256"] for run in members for file in run["files"] if not file["path"])
        signers = dict.fromkeys(signer["key"] for run in members for signer in run["signers"])
        rows: list[list[Cell]] = [[cell("File digest", "quiet"), cell(digest, "code")] for digest in own]
        rows += [[cell("Bundle fingerprint", "quiet"), cell(fingerprint, "code")]] if fingerprint else []
        for key in signers:
            standing = f"trusted as {trusted[key]}" if key in trusted else "not trusted"
            rows.append([cell("Signer", "quiet"), [Line(key, "code"), Line(standing)]])
        rows += [[cell(reading.name(run["id"]), "strong"), list(_run_evidence(reading, run))] for run in members]
        yield Table([Column("Item", 92), Column("Identity")], rows)
    yield from omitted
    problems, omitted = reading.some(reading.data["problems"], "problem")
    if problems:
        yield Heading("Problems met on opening", 2)
        rows = [
            [cell(item["file"]), cell(item["line"] or ""), cell(one_line(item["message"], 600))] for item in problems
        ]
        yield Table([Column("File", 110), Column("Line", 40), Column("Problem")], rows)
        yield from omitted


def _run_evidence(reading: Reading, run: Json) -> Iterator[Line]:
    about = (run["format"], run["model"], count(run["steps"], "step"), run["integrity"], run["signer"])
    yield Line(" · ".join(one_line(part, 80) for part in about if part), "quiet")
    yield Line(one_line(run["id"], 200), "code", "run id")
    yield Line(run["content_sha256"], "code", "content")
    if run["fingerprint"]:
        yield Line(run["fingerprint"], "code", "fingerprint")
    files = sorted((file for file in run["files"] if file["path"]), key=lambda file: file["path"].count("/"))
    most = len(files) if reading.data["full"] else _MOST_FILES
    for folder, members in groupby(files[:most], key=lambda file: file["path"].rpartition("/")[0]):
        yield Line(f"Files in {folder}/" if folder else "Files", "quiet")
        for file in members:
            name = file["path"].rpartition("/")[2]
            yield Line(f"{file['sha256']}  {'(also its name)' if name == file['sha256'] else name}", "code")
    yield from reading.omit(len(files) - most, "file digest")


def method(reading: Reading) -> Iterator[Block]:
    data, used = reading.data, reading.data["method"]
    masks = [
        Line(f"/{mask['text']}/" if mask["kind"] == MaskKind.REGEX else f"{mask['kind']} {mask['text']}", "code")
        for mask in used["masks"]
    ]
    target = used["target_manifest"]["sha256"]
    disclosures = Counter(run["seed_disclosure"] or "not recorded" for run in reading.runs)
    stated = listed(f"{text} ({count(times, 'run')})" for text, times in disclosures.items())
    redaction = data["redaction"]
    sought = ["credentials"] * redaction["credentials"]
    sought += [count(redaction["own_patterns"], "pattern") + " of the examiner's"] * bool(redaction["own_patterns"])
    searched = f"Searched for {listed(sought)}. Equal values share a number; digests are left alone. " * bool(sought)
    yield facts(
        (
            "Made with",
            cell(f"trajscope {data['made_with']['trajscope']}, typeset by typst {data['made_with']['typst']}"),
        ),
        ("Time", cell(f"{data['date']}, as the examiner states it; no timestamp authority vouches for it")),
        (
            "Match rule",
            cell(f"{used['match']}: two steps are the same if they agree on {MatchRule(used['match']).meaning}"),
        ),
        ("Masks", masks or cell("none")),
        *[("Tools", cell(reading.own_tools))] * bool(reading.own_tools),
        ("Replay mode", cell(f"{used['mode']}: {Mode(used['mode']).question}")),
        ("Target", cell(used["target"]) + ([Line(target, "code", "manifest")] if target else [])),
        ("Profile", cell(used["profile"])),
        ("Signature", cell("a trusted one was required" if used["require_signature"] else "not required")),
        ("Expected fingerprints", [Line(item["fingerprint"], "code") for item in used["expected"]]),
        ("Seed disclosure", cell(f"{stated}. This comparison was made after the runs, so it is not blind.")),
        ("Redaction", cell(searched + redaction_sentence(data))),
        (
            "To check this report",
            [
                Line(
                    "Its data is attached to the PDF as report.json. This computes it again and lists what disagrees:"
                ),
                Line("trajscope recheck REPORT.pdf EVIDENCE...", "code"),
            ],
        ),
    )
