"""The readers, built in and from other packages. Their order matters only to settle a tie."""

from functools import cache

from viewer.errors import TrajscopeError
from viewer.formats.reader import Reader
from viewer.formats.readers import (
    bedrock_converse,
    claude_code,
    codex,
    copilot_cli,
    copilot_vscode,
    cursor,
    gemini_cli,
    langfuse,
    langsmith,
    messages,
    mini_swe_agent,
    mlflow,
    native,
    opencode,
    pi,
    qwen_code,
    seed_state,
    swe_agent,
    tau2,
    tau_bench,
    temporal,
)
from viewer.formats.readers.atif import log as atif
from viewer.formats.readers.inspect_ai import log as inspect_ai
from viewer.formats.readers.openhands import log as openhands
from viewer.formats.readers.otel import spans as otel
from viewer.model.problem import Problem
from viewer.text import listed

ENTRY_POINT_GROUP = "trajscope.readers"
BUILT_IN = (
    inspect_ai.READER,
    atif.READER,
    swe_agent.READER,
    mini_swe_agent.READER,
    tau2.READER,
    tau_bench.READER,
    temporal.READER,
    langfuse.READER,
    langsmith.READER,
    mlflow.READER,
    otel.READER,
    codex.READER,
    claude_code.READER,
    copilot_cli.READER,
    copilot_vscode.READER,
    gemini_cli.READER,
    qwen_code.READER,
    opencode.READER,
    cursor.READER,
    pi.READER,
    openhands.READER,
    seed_state.READER,
    native.TRANSCRIPT_READER,
    native.MANIFEST_READER,
    bedrock_converse.READER,
    messages.READER,
)


@cache
def plug_ins() -> tuple[list[Reader], list[Problem]]:
    """Other packages' readers, and a problem for each that could not be loaded."""
    from importlib.metadata import entry_points

    found: dict[str, Reader] = {}
    problems = []
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        try:
            reader = point.load()
            if not isinstance(reader, Reader):
                raise TypeError("it is not a viewer.formats.Reader")
            if reader.name in found or any(reader.name == other.name for other in BUILT_IN):
                raise ValueError(f"the name {reader.name} is taken")
            found[reader.name] = reader
        # Importing another package's module can raise anything, or ask to exit.
        except (Exception, SystemExit) as error:
            message = f"the reader plug-in {point.name} could not be loaded ({type(error).__name__}: {error})"
            problems.append(Problem(point.value, None, message))
    return list(found.values()), problems


def readers() -> list[Reader]:
    return [*BUILT_IN, *plug_ins()[0]]


def reader_named(name: str) -> Reader:
    # Looking for plug-ins reads every installed package's metadata, so it is done only if need be.
    is_built_in = any(name == reader.name for reader in BUILT_IN)
    known = {reader.name.lower(): reader for reader in (BUILT_IN if is_built_in else readers())}
    if name.lower() not in known:
        raise TrajscopeError(f"there is no format {name}; the formats are {listed(known, most=len(known))}")
    return known[name.lower()]
