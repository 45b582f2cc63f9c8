"""Where things are in a bundle."""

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
BUNDLE_ENVELOPE = "signatures/bundle.dsse.json"
ZIP_SUFFIXES = (".trajbundle", ".zip")


def run_envelope(folder: str) -> str:
    return f"{SIGNATURES}runs/{folder}.dsse.json"


def seal_subject(folder: str) -> str:
    """How bundle.json names a run's seal."""
    return f"runs/{folder}/{SEAL}"
