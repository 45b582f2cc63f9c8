"""What is said, wherever a run is shown, of a record that was altered or that holds its originals."""

from collections.abc import Iterable

from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.text import listed

ALTERED = "≠ changed after sealing:"
IF_BELIEVED = "if the altered record is believed"


def originals_sentence(names: Iterable[str]) -> str:
    return f"Sealed in it byte for byte: {listed(dict.fromkeys(names), 3)}."


def alteration_sentence(run: Run) -> str:
    """For a run whose seal is broken, above whatever is shown of it."""
    flags = run.transcript.steps.flags
    steps = [str(step) for step, own in enumerate(flags[:-1], 1) if own & StepFlag.ALTERED.value]
    places = [f"step{'s' if len(steps) > 1 else ''} {listed(steps, 8)}"] if steps else []
    places += ["its end"] if flags[-1] & StepFlag.ALTERED.value else []
    where = f", at {listed(places)}" if places else ""
    return f"This record was changed after it was sealed{where}. All that it shows is only claimed."


def with_alteration(text: str, run: Run, step: int | None) -> str:
    """A step's words, marked if it is not as it was sealed."""
    return f"{ALTERED} {text}" if step and run.transcript.steps.has(step, StepFlag.ALTERED) else text
