"""Where things are in a bundle."""

import os
from collections.abc import Iterable

MANIFEST = "manifest.json"
EVENTS = "events.jsonl"
LEAVES = "events.leaves"
SEAL = "seal.json"
ARTIFACTS = "artifacts/"
# In a run's seal this prefix means the bundle's data/sources, which runs share.
SOURCES = "sources/"

BUNDLE_SEAL = "data/bundle.json"
RUNS = "data/runs/"
SIGNATURES = "signatures/"
SHIPPED_KEYS = "signatures/keys/"
ENVELOPE_SUFFIX = ".dsse.json"
BUNDLE_ENVELOPE = f"signatures/bundle{ENVELOPE_SUFFIX}"

HANDOVER_SEAL = "data/handover.json"
HANDOVER_CASE = "data/case.trajcase"
HANDOVER_REPORT = "data/report.pdf"
HANDOVER_EVIDENCE = "data/evidence/"
HANDOVER_ENVELOPE = f"signatures/handover{ENVELOPE_SUFFIX}"

CASE_SUFFIX = ".trajcase"
ZIP_SUFFIXES = (".trajbundle", ".zip")


def is_bundle_folder(path: "str | os.PathLike[str]") -> bool:
    return all(os.path.isfile(os.path.join(path, name)) for name in ("bagit.txt", BUNDLE_SEAL))


def handover_prefixes(names: Iterable[str]) -> list[str]:
    """Either of two files marks a handover, so that the removal of one of them is noticed."""
    marks = (HANDOVER_SEAL, HANDOVER_ENVELOPE)
    marked = (name for name in names if name.endswith(marks))
    return sorted({name.removesuffix(mark) for name in marked for mark in marks if f"/{name}".endswith(f"/{mark}")})


def run_envelope(folder: str) -> str:
    return f"{SIGNATURES}runs/{folder}{ENVELOPE_SUFFIX}"


def seal_subject(folder: str) -> str:
    """How bundle.json names a run's seal."""
    return f"runs/{folder}/{SEAL}"
