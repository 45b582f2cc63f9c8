"""Takes in what another window has saved to the same case, so that saving never drops its work."""

from viewer.case.casefile import Case, Conclusion
from viewer.case.custody import merged_log


def merge(base: Case, ours: Case, theirs: Case) -> Case:
    """`base` is the case as we last read or saved it. Additions and removals by either side both stand."""
    notes = [note for note in ours.notes if note in theirs.notes or note not in base.notes]
    notes += [note for note in theirs.notes if note not in base.notes and note not in notes]
    replaced = {entry for entry in base.custody if entry not in ours.custody or entry not in theirs.custody}
    custody = [entry for entry in merged_log(ours.custody, theirs.custody) if entry not in replaced]
    known = {(item.path, run.content_sha256) for case in (base, ours) for item in case.evidence for run in item.runs}
    added = [
        item.model_copy(update={"runs": runs})
        for item in theirs.evidence
        if (runs := [run for run in item.runs if (item.path, run.content_sha256) not in known])
    ]
    graded = {sheet.path for case in (base, ours) for sheet in case.outcomes}
    return ours.model_copy(
        update={
            "outcomes": [*ours.outcomes, *(sheet for sheet in theirs.outcomes if sheet.path not in graded)],
            "view": theirs.view if ours.view == base.view else ours.view,
            "evidence": [*ours.evidence, *added],
            "notes": notes,
            "custody": custody,
            "conclusion": _conclusion(base.conclusion, ours.conclusion, theirs.conclusion),
        }
    )


def _conclusion(base: Conclusion | None, ours: Conclusion | None, theirs: Conclusion | None) -> Conclusion | None:
    if ours == base:
        return theirs
    return ours if theirs == base else both_conclusions(ours, theirs)


def both_conclusions(ours: Conclusion | None, theirs: Conclusion | None) -> Conclusion | None:
    if ours is None or theirs is None or theirs.text in ours.text:
        return ours or theirs
    return ours.model_copy(update={"text": f"{ours.text}\n\n{theirs.author} concluded: {theirs.text}"})
