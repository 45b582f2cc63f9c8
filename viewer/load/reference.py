"""References to evidence: PATH, PATH#RUN_ID, or the citable PATH#RUN_ID@HASH#step=ADDRESS."""

import os
import re
from typing import NamedTuple

from viewer.model.run import Run
from viewer.store.calls import ADDRESS

_STEP = re.compile(rf"(.*)#step=([0-9]{{1,9}}|{ADDRESS.pattern})", re.DOTALL)


class Reference(NamedTuple):
    path: str
    run: str | None = None
    # A step's number, or the address of a sub-agent's call.
    step: int | str | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        """Paths and ids may both contain '#', so the longest path that exists wins."""
        cut = len(text)
        while cut > 0 and not os.path.lexists(text[:cut]):
            cut = text.rfind("#", 0, cut)
        if cut <= 0 or cut == len(text):
            return cls(text)
        step = _STEP.fullmatch(text[cut + 1 :])
        if step is None:
            return cls(text[:cut], text[cut + 1 :])
        return cls(text[:cut], step[1], step[2] if "." in step[2] else int(step[2]))

    def pick(self, runs: list[Run]) -> list[Run]:
        """By id or hash, or failing that by label."""
        by_id = [run for run in runs if self.run in (run.recorded_id, _pinned_id(run), _pin(run))]
        return by_id or [run for run in runs if run.label == self.run]


def _pin(run: Run) -> str:
    return f"@{run.content_sha256[:12]}"


def _pinned_id(run: Run) -> str:
    return run.recorded_id + _pin(run)


def cite_by_hash(run: Run) -> str:
    """For where the id, which is the evidence's own text, must not go."""
    return f"{run.provenance.path}#{_pin(run)}"


def cite(run: Run, step: int | str | None) -> str:
    """The hash makes the reference fail, rather than mislead, if the run is ever changed."""
    return f"{run.provenance.path}#{_pinned_id(run)}" + (f"#step={step}" if step else "")
