"""What grades from outside did to the open runs, in words."""

from viewer.grades.joining import JoinedSheet
from viewer.text import count, listed


def sheet_sentence(joined: JoinedSheet) -> str:
    runs = joined.runs
    if not runs:
        return f"{joined.sheet.name} grades none of the open runs."
    models = sorted({run.summary.model.lstrip("@") for run in runs if run.summary.model})
    whose = f" of {listed(models, 3)}" if models else ""
    succeeded = sum(run.summary.succeeded is True for run in runs)
    sentence = f"{joined.sheet.name} grades {count(len(runs), 'run')}{whose}; {succeeded:,} succeeded."
    if joined.sheet.lists_only_successes:
        sentence += " It lists only successes, so the others are taken to have failed."
    recorded = [(run.summary.ungraded or run.summary).succeeded for run in runs]
    if overruled := sum(own not in (None, run.summary.succeeded) for own, run in zip(recorded, runs, strict=True)):
        sentence += f" It overrules the outcome recorded by {count(overruled, 'run')}."
    return sentence
