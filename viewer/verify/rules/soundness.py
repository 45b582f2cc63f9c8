"""Whether the record can be taken at its word at all: readable, unambiguous and without holes."""

from collections.abc import Iterator

from viewer.model.event import GapEvent
from viewer.text import count
from viewer.verify.exhibit import AMBIGUOUS
from viewer.verify.finding import Finding
from viewer.verify.rule import ALL_MODES, EXACT, LIVE, SEEDED, Context, first_few, rule


@rule("record.current", ALL_MODES, "The files on disk are still the ones that were opened.", "Open the evidence again.")
def current(c: Context) -> list[Finding]:
    message = "This file changed or went away after it was opened, so what is shown is not what is on disk."
    return c.or_passes(
        (c.unknown(message, file=file) for file in c.exhibit.changed_files), "The files are as they were opened."
    )


@rule(
    "record.readable",
    ALL_MODES,
    "Every line and field can be read, has the right type, and gives no key twice.",
    "Fix the program that wrote the record, and record again.",
)
def readable(c: Context) -> list[Finding]:
    def flaws() -> Iterator[Finding]:
        for line, message in c.exhibit.manifest_flaws:
            yield c.unknown(f"In the manifest, {message}.", line=line)
        # A doubt about the log may concern any part of the run, so it applies from the start.
        gaps = (placed.event for placed in c.exhibit.events if isinstance(placed.event, GapEvent))
        for gap in (*(c.manifest.gaps or ()), *gaps):
            if gap.why == AMBIGUOUS:
                yield c.unknown(f"In the original log, {gap.note}.")
        for flaw in c.request.target.flaws:
            yield c.unknown(f"In the target, {flaw}.", file=None)
        for placed in c.events:
            if placed.is_lost and getattr(placed.event, "why", None) != AMBIGUOUS:
                yield c.unknown("Part of the transcript could not be read, and could have held anything.", at=placed)
            yield from (c.unknown(f"In this event, {flaw}.", at=placed) for flaw in placed.flaws)

    return c.or_passes(first_few(flaws()), "The manifest and events could all be read.")


@rule("record.transcript", ALL_MODES, "There is a transcript to check.", "Open the manifest together with its events.")
def transcript(c: Context) -> Iterator[Finding]:
    if c.exhibit.events:
        yield c.passes(f"The transcript has {count(len(c.exhibit.events), 'event')}.", file=c.exhibit.events_file)
    else:
        # A seed state carries its own bypass flag, which is all that `seeded` needs of a transcript.
        modes = EXACT + LIVE if c.exhibit.is_seed_state else ALL_MODES
        yield c.unknown("There are no events, so nothing that happened in the run was checked.", modes=modes)


@rule(
    "record.sequence",
    ALL_MODES,
    "`seq` counts from 0 with none missing or repeated.",
    "Number events as they are written. In the place of one that is dropped, write a `gap` event with its `seq`.",
)
def sequence(c: Context) -> list[Finding]:
    def breaks() -> Iterator[Finding]:
        expected, may_skip = 0, False
        for placed in c.events:
            seq = placed.event.seq
            if placed.is_lost and seq is None:
                may_skip = True
                continue
            if seq != expected and not (may_skip and seq is not None and seq > expected):
                message = _break_message(expected, seq)
                yield c.fails(message, expected=expected, found=seq, at=placed, modes=EXACT)
                yield c.unknown(
                    f"{message} What was lost cannot be told.",
                    expected=expected,
                    found=seq,
                    at=placed,
                    modes=SEEDED + LIVE,
                )
            expected, may_skip = expected + 1 if seq is None else max(expected, seq + 1), False

    return c.or_passes(first_few(breaks()), "No seq is missing or repeated.") if c.events else []


def _break_message(expected: int, seq: int | None) -> str:
    if seq is None:
        return "An event has no seq."
    if seq < expected:
        return f"seq {seq} is repeated or out of order."
    return f"seq {expected} is missing." if seq == expected + 1 else f"seq {expected} to {seq - 1} are missing."


RULES = (current, readable, transcript, sequence)
