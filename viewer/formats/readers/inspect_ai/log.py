"""Inspect AI logs, as one JSON document or as the files of an `.eval` archive. One sample in one epoch is a run."""

import math
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from viewer.formats.draft import Draft, content_digest, optional_digest, section, stated
from viewer.formats.kit.benchmarks import add_submission, total_of, totals
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node
from viewer.formats.reader import Folder, FolderLog, Folders, Reader, Score
from viewer.formats.readers.inspect_ai.attachments import expand_attachments
from viewer.formats.readers.inspect_ai.events import Events
from viewer.formats.readers.inspect_ai.outcome import headline_of, outcome_of
from viewer.formats.readers.inspect_ai.sample import Sample
from viewer.formats.source import Log, Source
from viewer.formats.wire.chat import opening_of, read_message
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

HEADERS = ("header.json", "_journal/start.json")
_ARCHIVE_PARTS = ("header.json", "summaries.json", "reductions.json", "samples", "_journal")
_NEWEST_VERSION = 3
_SAMPLE = re.compile(r"samples/(.+)_epoch_(\d{1,9})(\.json|/sample\.json)", re.DOTALL)
_SAMPLE_PART = re.compile(r"samples/.+_epoch_\d{1,9}(?:\.json$|/)", re.DOTALL)
_CHUNK = re.compile(r"(\d{1,12})\.json")
_LIMITS = ("message_limit", "max_messages", "token_limit", "time_limit", "working_limit", "cost_limit", "turn_limit")
# The same on every machine: a sample that is refused ends its portion, so the cuts decide which runs open.
_MOST_SAMPLES_IN_ONE_GO, _FIRST_PORTION, _PORTIONS = 100, 20, 8


def _is_log(document: Node) -> bool:
    return document["eval"].has("task", "model")


def recognises(source: Source) -> bool:
    return source.holds(_is_log)


def _order(sample_id: Any, epoch: Any) -> tuple[int, str]:
    text = str(sample_id)
    return epoch if type(epoch) is int else 0, text.zfill(20) if text.isdecimal() else text


def read(source: Source) -> Iterator[Draft]:
    for header in source.matching(_is_log):
        _check_version(header)
        samples = [sample for sample in header["samples"] if _is_sample(sample)]
        headline = headline_of(header)
        for sample in sorted(samples, key=lambda sample: _order(sample.get("id"), sample.get("epoch"))):
            yield _run(Draft(source, source.location.stem, sample), header, sample, sample, headline)


def _is_sample(sample: Node) -> bool:
    if sample and not isinstance(sample.value, dict):
        sample.source.log.unshown.add((sample.source.location, sample.remark("should be a sample, which is an object")))
    elif sample and not (sample.is_broken or any(map(sample.has, ("id", "messages", "events")))):
        sample.stray()
        return False
    return isinstance(sample.value, dict)


def _find_archives(folder: Folder) -> Iterator[FolderLog]:
    members: dict[str, list[str]] = {
        name.removesuffix(header): [] for name in folder.names for header in HEADERS if name.endswith(header)
    }
    for name in folder.names if members else ():
        parts = name.split("/")
        for depth, part in enumerate(parts):
            prefix = "".join(above + "/" for above in parts[:depth])
            if part in _ARCHIVE_PARTS and prefix in members:
                members[prefix].append(name[len(prefix) :])
                break
    return (FolderLog(prefix, inner, Score.DISTINCT) for prefix, inner in members.items() if is_folder(inner))


def is_folder(names: Collection[str]) -> bool:
    """Whether these are the files of an `.eval` archive."""
    has_samples = any(map(_SAMPLE.fullmatch, names))
    return HEADERS[1] in names or (HEADERS[0] in names and (has_samples or "summaries.json" in names))


def portions(names: list[str]) -> list[list[str]]:
    """Sets of files that can be read apart, in order.

    The first is small, so that a tree is soon on screen. So are the last, so that the workers finish together.
    """
    samples = sorted(filter(None, map(_SAMPLE.fullmatch, names)), key=lambda match: _order(match[1], int(match[2])))
    if len(samples) <= _MOST_SAMPLES_IN_ONE_GO or len({match.group(1, 2) for match in samples}) < len(samples):
        return [names]
    headers = [name for name in HEADERS if name in names]
    cuts = [0, _FIRST_PORTION]
    while left := len(samples) - cuts[-1]:
        size = min(math.ceil(len(samples) / _PORTIONS), max(left // 3, 2 * _FIRST_PORTION))
        cuts.append(cuts[-1] + min(size, left))
    first, *rest = ([*headers, *(match[0] for match in samples[start:end])] for start, end in pairwise(cuts))
    return [first + _strays(names), *rest]


def _strays(names: Collection[str]) -> list[str]:
    """Files among the samples that are not named as a sample or a piece of one is."""
    return [name for name in names if name.startswith("samples/") and not _SAMPLE_PART.match(name)]


def read_folder(log: Log, names: Collection[str]) -> Iterator[Draft]:
    headers = (log.open(log.root / name).document() for name in HEADERS if name in names)
    header = next((header for header in headers if _is_log(header.lenient())), None)
    if header is None:
        return
    _check_version(header)
    found = {(match[1], int(match[2])): match[0] for match in map(_SAMPLE.fullmatch, names) if match}
    for name in _strays(names):
        log.open(log.root / name).document().stray()
    headline = headline_of(header)
    for key in sorted(found, key=lambda key: _order(*key)):
        source = log.open(log.root / found[key])
        sample = source.document()
        if _is_sample(sample):
            draft = Draft(source, log.location.stem)
            draft.uses(header.source, header["eval"])
            parts = _chunks(draft, sample) if found[key].endswith("/sample.json") else sample
            yield _run(draft, header, sample, parts, headline)


def _check_version(header: Node) -> None:
    version = header["version"]
    if type(version.value) is int and version.value > _NEWEST_VERSION:
        version.remark(f"is {version.value}, newer than this trajscope knows; whatever it added is not shown")


def _chunks(draft: Draft, shell: Node) -> dict[str, list[Node]]:
    """The sequences of a sample that is stored in pieces."""
    log, folder = shell.source.log, shell.source.location.parent
    parts: dict[str, list[Node]] = {}
    for name in ("messages", "events", "attachments"):
        items = parts[name] = []
        starts = [int(match[1]) for match in map(_CHUNK.fullmatch, log.storage.children(folder / name).files) if match]
        for start in sorted(starts):
            source = log.open(folder / name / f"{start}.json")
            draft.uses(source)
            if start != len(items):
                # Later pieces are referred to by position, so they cannot be used.
                shell.fault(f"lacks its {name} from number {len(items)} on")
                break
            items += source.document()
    if metadata := log.find(folder, "metadata.json"):
        source = log.open(metadata)
        draft.uses(source)
        shell.value["metadata"] = source.document().value
    return parts


def _run(
    draft: Draft,
    header: Node,
    sample: Node,
    parts: Node | dict[str, list[Node]],
    headline: tuple[str | None, str | None],
) -> Draft:
    if isinstance(parts, dict):
        texts = {str(position): text.value for position, text in enumerate(parts["attachments"])}
        pool, events, messages = parts["messages"], parts["events"], None
    else:
        old = sample["transcript"]
        texts = (sample["attachments"].object() or {}) | (old["content"].object() or {})
        pool = list(sample["events_data"]["messages"]) or list(sample["message_pool"])
        events, messages = list(sample["events"]) or list(old["events"]), list(sample["messages"])
    for node in (sample["input"], *pool, *events, *(messages or ())):
        expand_attachments(node, texts, is_complete=not sample.is_broken)
    spec = header["eval"]
    calls = ModelCalls(draft)
    calls.declare(spec.text_at("model"), sampling(spec.get("model_generate_config"), header["plan"].get("config")))
    for number, retry in enumerate(sample["error_retries"], 1):
        for event in retry["events"]:
            expand_attachments(event, texts, is_complete=False)
        _add_failed_attempt(draft, calls, retry, Events(retry["events"], pool), number)
    indexed = Events(events, pool)
    Sample(draft, calls, indexed, indexed.referenced(sample["message_refs"]) if messages is None else messages).add()
    for scorer, score in sample["scores"].without().items():
        # Where the SWE-bench scorer of inspect_evals keeps what it graded.
        if sample.holding(score)["metadata"].has("model_patch"):
            patch = sample["scores"][scorer]["metadata"]["model_patch"]
            add_submission(draft, patch, patch.value)
    draft.label += f" · sample {sample['id'].value} · epoch {sample['epoch'].value}"
    draft.manifest = _manifest(draft, header, sample, calls, has_events=bool(events))
    draft.manifest |= stated({"outcome": outcome_of(sample, headline)})
    return draft


def _add_failed_attempt(draft: Draft, calls: ModelCalls, retry: Node, events: Events, number: int) -> None:
    """Inspect keeps such an attempt's events only from its last model call on."""
    if "tool" in events.of_kind:
        draft.add("subagent", retry, id=f"attempt:{number}", name=f"failed attempt {number}")
        Sample(draft, calls, events, []).add_apart(f"attempt:{number}")
    draft.add("retry", retry, attempt=number, error=retry.get("message"))


def _manifest(draft: Draft, header: Node, sample: Node, calls: ModelCalls, has_events: bool) -> Json:
    spec, revision, config = header["eval"], header["eval"]["revision"], header["eval"]["config"]
    name = f"{spec['task'].name()}/{sample['id'].name()}"
    given = sample["input"].lenient()
    opening = given.text() or [[said.role, said.text] for said in map(read_message, given)]
    return stated(
        {
            "run_id": sample.text_at("uuid"),
            "started": sample["started_at"].time() or header["stats"]["started_at"].time() or spec["created"].time(),
            "task": section(
                # Sample ids restart in each dataset, so the input tells tasks apart.
                id=f"{name}/{content_digest(opening)[:12]}",
                name=name,
                version=spec.name_at("task_version"),
                configuration=section(
                    arguments=settings(spec.get("task_args")),
                    dataset=spec["dataset"].get("name"),
                    sandbox=settings(sample.get("sandbox") or spec.get("sandbox")),
                    metadata=settings(sample.get("metadata")),
                    limits=stated({key: config.get(key) for key in _LIMITS}) or None,
                ),
            ),
            "environment": section(
                repository=section(
                    remote=settings(revision.text_at("origin")),
                    commit=revision.text_at("commit"),
                    dirty=revision.get("dirty"),
                ),
                runtime=section(packages=spec["packages"].object() or None),
                policy=section(intended=section(approval=settings(config.get("approval")))),
                services=section(model=settings(spec.text_at("model_base_url"))),
            ),
            "agent": section(
                name=spec.text_at("solver") or header["plan"].text_at("name"),
                plan=settings(header["plan"].get("steps")),
                model_arguments=settings(spec.get("model_args")),
                prompt_sha256=optional_digest(opening_of(draft)[0]),
                tools=calls.tools,
            ),
            "models": calls.models,
            "capture": {
                "boundaries": ["model", "tool"] if has_events else ["tool"],
                "source": stated(
                    {
                        "log_status": header.get("status"),
                        "eval_id": spec.get_first("eval_id", "task_id"),
                        **{key: sample.get(key) for key in ("epoch", "target", "model_usage", "total_time")},
                        "totals": None if has_events else _totals(sample["model_usage"].lenient()),
                    }
                ),
            },
        }
    )


def _totals(usage: Node) -> Json | None:
    keys = ("input_tokens", "output_tokens", "total_cost")
    return totals(*(total_of(usage[model][key] for model in usage.without()) for key in keys))


_FOLDERS = Folders(_find_archives, read_folder, portions, is_indivisible=True)
READER = Reader("inspect", "Inspect AI log", recognises, read, version="2", folders=_FOLDERS)
