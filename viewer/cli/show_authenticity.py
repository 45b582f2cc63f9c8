"""Whether each file is authentic, as text. It comes before anything else that is said of the evidence."""

from collections.abc import Mapping, Sequence

from viewer.cli.terminal import STYLES, say
from viewer.files.location import Location
from viewer.model.run import Run
from viewer.text import count, listed
from viewer.verify.authenticity import Authenticity
from viewer.verify.engine import Verification
from viewer.verify.wording import authenticity_details, authenticity_lead, told_once

_MOST_ANSWERS = 12


def show_answer(found: Authenticity, subject: str) -> None:
    say((f"{found.result.mark} {authenticity_lead(found)}", f"bold {STYLES[found.result]}"))
    say("  ", subject)
    for line in authenticity_details(found):
        say("  ", (line, "dim"))


def show_authenticity(
    handovers: Mapping[Location, Authenticity], runs: Sequence[Run], results: Sequence[Verification]
) -> None:
    """Answers that are alike are told once. Where there are too many, it is the good ones that are only counted."""
    for root, found in handovers.items():
        show_answer(found, f"The handover {root.archive if root.inside else root}, with its notes, report and evidence")
    answers = told_once(
        (result.authenticity, (result.source, run.label)) for run, result in zip(runs, results, strict=True)
    )
    for found, subjects in answers[:_MOST_ANSWERS]:
        sources, labels = (dict.fromkeys(side) for side in zip(*subjects, strict=True))
        which = listed(labels) if len(subjects) <= 3 else count(len(subjects), "run")
        show_answer(found, listed(sources, 4) + (f": {which}" if len(runs) > 1 else ""))
    if rest := answers[_MOST_ANSWERS:]:
        say(f"And {count(len(rest), 'other answer')}, none worse than these; --json lists them all.")
    say()
