"""Where the steps of a reader's first version are today, so that notes written on them stay on their calls."""

from dataclasses import dataclass, field

from viewer.model.transcript import Steps


@dataclass
class Renumbering:
    # The positions of events that were not steps.
    new: set[int] = field(default_factory=set)
    # For each step that is gone, the position of the event that comes after its place.
    dropped: list[int] = field(default_factory=list)
    is_mappable: bool = True

    def numbers(self, steps: Steps) -> tuple[int, ...] | None:
        """The value for `Provenance.renumbered`."""
        if not self.is_mappable:
            return ()
        if not self.new and not self.dropped:
            return None
        kept = [(position, step) for step, position in enumerate(steps.action_event, 1) if position not in self.new]
        # Replies stand in for the steps of a run without calls, and one of the two versions may have had none.
        if self.dropped and steps.are_replies:
            return ()
        if not self.dropped and len(kept) == len(steps):
            return None
        return tuple(step for _, step in sorted([*kept, *((position, 0) for position in self.dropped)]))
