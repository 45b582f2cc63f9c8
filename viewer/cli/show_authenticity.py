"""Whether each file is authentic, as text. It comes before anything else that is said of the evidence."""

from collections.abc import Mapping, Sequence

from viewer.cli.terminal import STYLES, say
from viewer.files.location import Location
from viewer.model.run import Run
from viewer.present.authenticity import authenticity_details, authenticity_lead
from viewer.text import count, listed
from viewer.verify.authenticity import Authenticity
from viewer.verify.engine import Verification
from viewer.verify.finding import Result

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
    alike: dict[tuple[Authenticity, tuple[str, ...]], tuple[dict[str, None], list[str]]] = {}
    for run, result in zip(runs, results, strict=True):
        key = result.authenticity, tuple(authenticity_details(result.authenticity))
        sources, labels = alike.setdefault(key, ({}, []))
        sources[result.source] = None
        labels.append(run.label)
    worst_first = sorted(alike, key=lambda key: list(Result).index(key[0].result))
    for key in worst_first[:_MOST_ANSWERS]:
        sources, labels = alike[key]
        which = listed(dict.fromkeys(labels)) if len(labels) <= 3 else count(len(labels), "run")
        show_answer(key[0], listed(sources, 4) + (f": {which}" if len(runs) > 1 else ""))
    if rest := worst_first[_MOST_ANSWERS:]:
        say(f"And {count(len(rest), 'other answer')}, none worse than these; --json lists them all.")
    say()
