"""Randomness that went around the seeded generators."""

from collections.abc import Iterator

from viewer.model.event import EntropyBypass, artifact_references
from viewer.text import listed
from viewer.verify.finding import Finding
from viewer.verify.rule import EXACT, SEEDED, Context, first_few, rule
from viewer.verify.rules.boundaries import fed_back

PARTIALLY_NON_DETERMINISTIC = "PARTIALLY_NON_DETERMINISTIC"


@rule("entropy.watched", SEEDED, "The recorder watched for entropy bypasses.", "Record with the entropy watch on.")
def watched(c: Context) -> Iterator[Finding]:
    sources = c.manifest.capture.watched if c.manifest.capture else None
    if sources:
        yield c.passes(
            f"Watched for bypasses: {listed(sources, 12)}. Native code and other processes cannot be watched.",
            found=sources,
        )
    else:
        yield c.warns("No entropy source is recorded as watched, so a bypass could have gone unseen.")


@rule(
    "entropy.bypass",
    SEEDED + EXACT,
    "No critical entropy bypass happened; for `exact`, its value was kept.",
    "Use the run's original output from this step on. To make it replayable, draw from a seeded generator instead.",
)
def bypass(c: Context) -> list[Finding]:
    needed = set(map(id, fed_back(c)))

    def bypasses() -> Iterator[Finding]:
        for placed in c.events_of(EntropyBypass):
            event = placed.event
            source = f"{event.source or 'not named'}{f' at {event.site}' if event.site else ''}"
            details = {"found": event.source, "at": placed}
            if event.critical is False:
                yield c.passes(f"An entropy bypass ({source}) is declared harmless.", **details)
                continue
            if event.critical is None:
                yield c.unknown(
                    f"An entropy bypass ({source}) does not say whether it mattered.", modes=SEEDED, **details
                )
            else:
                message = (
                    f"Critical entropy bypass ({source}): the run is {PARTIALLY_NON_DETERMINISTIC}, "
                    "so rely on its original output."
                )
                yield c.fails(message, modes=SEEDED, **details)
            if id(placed) not in needed:
                yield c.passes(
                    f"An entropy bypass ({source}) lies within a call that is fed back.", modes=EXACT, **details
                )
            elif (
                event.value is None
                or event.truncated
                or not c.exhibit.artifacts.issuperset(artifact_references(event.value))
            ):
                say = c.fails if event.critical else c.unknown
                yield say(f"The value of the entropy bypass ({source}) was not kept.", modes=EXACT, **details)
            else:
                yield c.passes(f"The value of the entropy bypass ({source}) was kept.", modes=EXACT, **details)

    return c.or_passes(first_few(bypasses()), "No entropy bypass was observed, which does not prove there was none.")


RULES = (watched, bypass)
