"""The open evidence at one moment, as plain data that can be sent to a worker process."""

from dataclasses import dataclass

from viewer.case.casefile import CaseView, Conclusion
from viewer.case.enclosed import is_handed_over
from viewer.case.notes import Note
from viewer.files.location import Location
from viewer.model.run import Run


@dataclass(frozen=True)
class Held:
    # For each run, every copy of it, the one to show first.
    copies: list[list[Run]]
    notes: tuple[Note, ...]
    conclusion: Conclusion | None
    # None if no case was opened.
    view: CaseView | None
    handovers: list[Location]

    @property
    def outer_handovers(self) -> list[Location]:
        """Without those that are evidence within another."""
        return [one for one in self.handovers if not any(is_handed_over(one, root) for root in self.handovers)]
