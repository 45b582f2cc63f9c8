"""The readers, in the order they are asked. Formats that embed others come first."""

from viewer.formats import native, seed_state, swe_agent, tau2, tau_bench
from viewer.formats.draft import Reader
from viewer.formats.source import Source

READERS = (
    swe_agent.READER,
    tau2.READER,
    tau_bench.READER,
    seed_state.READER,
    native.TRANSCRIPT_READER,
    native.MANIFEST_READER,
)


def reader_for(source: Source) -> Reader | None:
    return next((reader for reader in READERS if reader.recognises(source)), None)
