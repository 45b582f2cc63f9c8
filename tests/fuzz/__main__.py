"""Coverage-guided fuzzing: `uv run --group fuzz python -m tests.fuzz readers|bag|filters|effects [SECONDS]`.

Inputs that fail are saved in the temporary folder, under trajscope_fuzz.
"""

import importlib
import pkgutil
import sys
import tempfile
import traceback
from hashlib import sha256
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["viewer"]):
    import viewer.formats
    from tests.fuzz.targets import TARGETS, reshape

    # Readers are imported on first use, which would be too late to instrument them.
    for module in pkgutil.walk_packages(viewer.formats.__path__, "viewer.formats."):
        importlib.import_module(module.name)
    importlib.import_module("viewer.load.logs")

name, seconds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 300
target, seeds = TARGETS[name]
folder = Path(tempfile.gettempdir(), "trajscope_fuzz", name)
(folder / "corpus").mkdir(parents=True, exist_ok=True)
for seed in seeds():
    (folder / "corpus" / sha256(seed).hexdigest()).write_bytes(seed)
failures = set()


def mutate(data, most, seed):
    # A bag's input begins with a byte that picks the file.
    start = int(name == "bag")
    if name in ("readers", "bag") and seed % 4:
        try:
            return (data[:start] + reshape(data[start:], seed))[:most]
        except (ValueError, IndexError, RecursionError):
            pass
    return atheris.Mutate(data, most)


def attempt(data):
    """Goes on after a failure, and reports each kind once."""
    try:
        target(data)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        kind = (place.filename, place.lineno, str(error).partition("(")[2][-90:][:50])
        if kind not in failures:
            failures.add(kind)
            saved = folder / f"failure-{sha256(data).hexdigest()[:12]}"
            saved.write_bytes(data)
            print(f"FAILURE {saved}: {place.filename}:{place.lineno} {error!r}"[:600], flush=True)


longest = 300 if name in ("filters", "effects") else 40_000
options = [f"-max_total_time={seconds}", "-timeout=20", f"-max_len={longest}", f"-artifact_prefix={folder}/"]
atheris.Setup([sys.argv[0], str(folder / "corpus"), *options], attempt, custom_mutator=mutate)
atheris.Fuzz()
