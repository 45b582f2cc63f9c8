"""Where things are in a bundle."""

import os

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
ZIP_SUFFIXES = (".trajbundle", ".zip")


def is_bundle_folder(path: "str | os.PathLike[str]") -> bool:
    return all(os.path.isfile(os.path.join(path, name)) for name in ("bagit.txt", BUNDLE_SEAL))


def run_envelope(folder: str) -> str:
    return f"{SIGNATURES}runs/{folder}{ENVELOPE_SUFFIX}"


def seal_subject(folder: str) -> str:
    """How bundle.json names a run's seal."""
    return f"runs/{folder}/{SEAL}"
