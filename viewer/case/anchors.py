"""Names a call by its place in the file that it was read from, which no correction to a reader can move."""

from collections.abc import Iterator
from itertools import takewhile

from viewer.model.manifest import Json
from viewer.model.run import Form, Run
from viewer.model.strict import Strict
from viewer.store.calls import calls_of
from viewer.store.events import read_events

_EVENTS_AT_ONCE = 2000


class Anchor(Strict):
    # Of the file. None for a further file of a sealed log, whose name the bundle does not keep.
    sha256: str | None = None
    line: int | None = None
    pointer: str | None = None
    # One line can hold several calls: this is the `nth`, from 0, of `among`.
    nth: int = 0
    among: int = 1
    # What the log calls it, for when a reader comes to give the place more or less exactly.
    id: str | None = None
    tool: str | None = None

    @property
    def place(self) -> tuple[str | None, int | None, str | None]:
        return self.sha256, self.line, self.pointer


def anchor_of(run: Run, address: str) -> Anchor | None:
    positions = _positions(run, with_subagents="." in address)
    if address not in positions:
        return None
    ordered = sorted(positions.values())
    at = ordered.index(positions[address])
    [anchor] = _anchors(run, [ordered[at]])

    def sharing(others: list[int]) -> int:
        return len(list(takewhile(lambda other: other.place == anchor.place, _anchors(run, others, at_once=1))))

    before, after = sharing(ordered[:at][::-1]), sharing(ordered[at + 1 :])
    return anchor.model_copy(update={"nth": before, "among": before + 1 + after})


class Addresses:
    """Where the anchored calls are in a run as it is read today."""

    def __init__(self, run: Run) -> None:
        positions = _positions(run, with_subagents=True)
        addresses = sorted(positions, key=positions.__getitem__)
        self._calls = dict(zip(addresses, _anchors(run, sorted(positions.values())), strict=True))

    def of(self, anchor: Anchor) -> str | None:
        here = [address for address, call in self._calls.items() if call.place == anchor.place]
        named = [
            address
            for address, call in self._calls.items()
            if anchor.id is not None and (call.id, call.tool) == (anchor.id, anchor.tool)
        ]
        if len(both := [address for address in here if address in named]) == 1:
            return both[0]
        if len(here) == anchor.among and 0 <= anchor.nth < len(here):
            return here[anchor.nth]
        # Ids may be made up by counting, so one is believed only on the line that the note was written on.
        on_line = [address for address in named if self._calls[address].place[:2] == anchor.place[:2]]
        return on_line[0] if len(on_line) == 1 and _is_related(self._calls[on_line[0]], anchor) else None


def _is_related(a: Anchor, b: Anchor) -> bool:
    """Whether one pointer leads into what the other names."""
    shorter, longer = sorted((f"{a.pointer or ''}/", f"{b.pointer or ''}/"), key=len)
    return longer.startswith(shorter)


def _positions(run: Run, with_subagents: bool) -> dict[str, int]:
    """Replies count too, in a run where they stand in for calls."""
    steps = {str(step): position for step, position in enumerate(run.transcript.steps.action_event, 1)}
    return steps | {call.address: call.action for call in calls_of(run.transcript)} if with_subagents else steps


def _anchors(run: Run, positions: list[int], at_once: int = _EVENTS_AT_ONCE) -> Iterator[Anchor]:
    for start in range(0, len(positions), at_once):
        some = positions[start : start + at_once]
        for position, event in zip(some, read_events(run.transcript, some), strict=True):
            yield _anchor(run, position, event)


def _anchor(run: Run, position: int, event: Json) -> Anchor:
    origin = event.get("origin")
    if run.provenance.reader is None or not isinstance(origin, dict):
        digest: str | None = run.transcript.sha256
        origin = {"line": run.transcript.lines[position]}
    else:
        digest = _digest_of(run, origin.get("file"))
    line, pointer, own, tool = origin.get("line"), origin.get("pointer"), event.get("id"), event.get("name")
    return Anchor(
        sha256=digest,
        line=line if type(line) is int else None,
        pointer=pointer if isinstance(pointer, str) else None,
        id=None if own is None else str(own),
        tool=tool if isinstance(tool, str) else None,
    )


def _digest_of(run: Run, name: object) -> str | None:
    files = run.provenance.named_files
    if len(files) == 1 or (files and name is None and run.provenance.form is Form.LOG):
        return files[0].sha256
    ending = "/" + str(name).replace("../", "")
    named = [file for file in files if str(file.location).replace("\\", "/").endswith(ending)]
    return min(named, key=lambda file: len(str(file.location))).sha256 if named else None
