"""What is fuzzed. Each target takes bytes, and raises only on a bug."""

import copy
import gzip
import json
import random
import shutil
import tempfile
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from tests.effects.support import bash, run_of, tool
from tests.effects.test_shell import LINES
from tests.formats.logs import LOGS, SEEDS, write_log
from tests.support import AWKWARD_RUN, LOOSE_RUN, SAMPLES
from viewer.case.evidence import Evidence
from viewer.case.json import run_json, verification_json
from viewer.case.verifying import Subject, verify_runs
from viewer.compare.pair import compare
from viewer.effects.activity import activity_of
from viewer.effects.history import file_history
from viewer.effects.sources import sources_of
from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_strict
from viewer.graph.layout import lay_out
from viewer.graph.match import Matching, MatchRule
from viewer.graph.merge import build_trees
from viewer.present.sentences import comparison_sentence
from viewer.query.sifting import candidates
from viewer.query.syntax import parse_filter
from viewer.query.terms import terms_of
from viewer.report.activity_json import activity_json
from viewer.report.json import comparison_json
from viewer.verify.request import Request

BUNDLE = SAMPLES / "sealed-v1/incident"
BUNDLE_FILES = sorted(path.relative_to(BUNDLE) for path in BUNDLE.rglob("*") if path.is_file())
ODD_VALUES = (
    None,
    True,
    0,
    -1,
    1.5,
    2**70,
    1e308,
    float("nan"),
    "",
    "x",
    "\ud800",
    "{",
    "[]",
    "9" * 30,
    [],
    [[]],
    [None],
    {},
    {"": {}},
)
REQUEST = Request()


def work_through(path):
    """Opens a path and puts whatever it holds through trees, layout, comparison and the verifier."""
    with Evidence() as evidence:
        runs = evidence.open([str(path)])[:3]
        for problem in evidence.problems:
            assert "report this as a bug" not in problem.message, problem
        matching = Matching(MatchRule.MESSAGES)
        lay_out(build_trees(runs, matching))
        results = verify_runs([Subject([run]) for run in runs], REQUEST, ())
        dump_strict([*map(run_json, runs), *map(verification_json, runs, results)])
        dump_strict([activity_json(run.id, activity_of(run)) for run in runs])
        if runs:
            comparison = compare(runs[0], runs[-1], matching)
            dump_strict([comparison_json(comparison), comparison_sentence(comparison)])
        return results


def readers(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "log.json")).write_bytes(data)
        work_through(path)


def reader_seeds():
    logs = json_seeds()
    return [*logs, gzip.compress(logs[0]), *(seed() for seed in SEEDS)]


def json_seeds():
    with tempfile.TemporaryDirectory() as folder:
        logs = [write_log(Path(folder), name).read_bytes() for name in LOGS]
    native = [
        (run / name).read_bytes() for run in (LOOSE_RUN, AWKWARD_RUN) for name in ("manifest.json", "events.jsonl")
    ]
    context = {
        "algorithm": 1,
        "initial_seed": "42",
        "consumption_parameters": [["p", "1"]],
        "external_entropy_bypass": False,
    }
    return [*logs, *native, json.dumps({"context": context, "replay_digest": "0" * 64}).encode()]


def bag(data):
    """The first byte picks a file of a signed bundle to replace, or else the rest is a zip."""
    with tempfile.TemporaryDirectory() as folder:
        if data and data[0] < len(BUNDLE_FILES):
            path = shutil.copytree(BUNDLE, Path(folder, "bundle"))
            (path / BUNDLE_FILES[data[0]]).write_bytes(data[1:])
            is_edited = (
                BUNDLE_FILES[data[0]].parts[0] == "data" and data[1:] != (BUNDLE / BUNDLE_FILES[data[0]]).read_bytes()
            )
        else:
            (path := Path(folder, "bundle.zip")).write_bytes(data[1:])
            is_edited = False
        results = work_through(path)
        assert not (is_edited and results and all(result.integrity == "intact" for result in results))


def bag_seeds():
    yield b"\xff" + (SAMPLES / "sealed-v1/incident.trajbundle").read_bytes()
    for at, name in enumerate(BUNDLE_FILES):
        yield bytes([at]) + (BUNDLE / name).read_bytes()


def filters(data):
    with suppress(TrajscopeError):
        candidates(list(terms_of(parse_filter(data.decode("utf-8", "surrogateescape")))), b"{}\n", [0])


def filter_seeds():
    return [
        b"outcome:failure tool:bash and not verdict:admissible",
        b'(steps>=3 or model:/gpt-\\d/) "two words" task.seed=7',
        b"result:/(?:pass|secret)[a-z]{2,}(s|\\.)+?/",
    ]


def effects(data):
    """Commands, and then what each printed, with a NUL byte between them. Every other one fails."""
    *lines, output = data.decode("utf-8", "surrogateescape").split("\0")
    names = cycle(["bash", "Bash", "powershell", "apply_patch", "python", "run_sql"])
    calls = [
        bash(line, output, at % 2, name=next(names)) + tool(next(names), line) for at, line in enumerate(lines[:6])
    ]
    with tempfile.TemporaryDirectory() as folder, Evidence() as evidence:
        run = evidence.open_one(str(run_of(Path(folder), *calls, *lines[:6])))
        activity = activity_of(run)
        assert all(call.effects and activity.label(call) for call in activity.calls)
        dump_strict(activity_json(run.id, activity))
        for entry in activity.files[:1]:
            file_history(run, entry.path)
        for call in activity.calls[-1:]:
            sources_of(run, call)


def effect_seeds():
    return [f"{line}\0rm: cannot remove 'a': No such file".encode() for line in LINES]


TARGETS = {
    "effects": (effects, effect_seeds),
    "readers": (readers, reader_seeds),
    "bag": (bag, bag_seeds),
    "filters": (filters, filter_seeds),
}


def reshape(data, seed):
    """Changes one value somewhere in JSON text. Byte-level changes alone rarely get past the parser."""
    rng = random.Random(seed)
    try:
        documents = [json.loads(data)]
    except ValueError:
        documents = [json.loads(line) for line in data.splitlines() if line.strip()]
    places, pending = [], [documents]
    while pending:
        owner = pending.pop()
        for key in list(owner) if isinstance(owner, dict) else range(len(owner)):
            places.append((owner, key))
            pending += [owner[key]] if isinstance(owner[key], dict | list) else []
    (owner, key), (other, other_key), roll = rng.choice(places), rng.choice(places), rng.random()
    if roll < 0.2:
        del owner[key]
    else:
        owner[key] = copy.deepcopy(other[other_key] if roll < 0.5 else rng.choice(ODD_VALUES))
    return "\n".join(map(json.dumps, documents)).encode()
