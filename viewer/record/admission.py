"""Opens the run to be replayed as `verify` does, and asks the verifier about the very events that will be fed back."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.discover import DetachedRun, SealedRun, discover
from viewer.load.reference import Reference
from viewer.load.rereading import Rereader
from viewer.load.units import load_units
from viewer.model.event import Event
from viewer.model.manifest import Json
from viewer.model.run import Integrity, Run
from viewer.model.strict import check_version
from viewer.record.errors import NotAdmissible, RecordingError
from viewer.record.opening import RECORDER_FAMILY, RECORDER_VERSION
from viewer.record.tape import Tape
from viewer.record.values import REPLAY, read_from
from viewer.seal import layout
from viewer.seal.trust import TrustStore
from viewer.store.spool import SpoolFolder
from viewer.text import count, listed, one_line
from viewer.verify.engine import verify
from viewer.verify.exhibit import Exhibit, Placed
from viewer.verify.finding import Mode, Verdict
from viewer.verify.request import Request
from viewer.verify.target import Target


@dataclass
class Original:
    exhibit: Exhibit
    tape: Tape

    def without(self, is_redone: Callable[[Json], bool]) -> "Original":
        """For a replay that does some things afresh, and so needs nothing of the events that recorded them."""
        events = [
            Placed(Event(seq=placed.event.seq, type="redone"), placed.step, placed.line, placed.flaws)
            if is_redone(event)
            else placed
            for event, placed in zip(self.tape.events, self.exhibit.events, strict=True)
        ]
        return replace(self, exhibit=replace(self.exhibit, events=events))

    def admit(self, manifest: Json, mode: str, from_step: int, accept: str) -> tuple[Json, str]:
        """The `replay_of` of a replay where `manifest` describes, and the verdict's reason. Raises if not accepted."""
        exhibit = self.exhibit
        last = max(len(exhibit.steps), 1)
        if not 1 <= from_step <= last:
            message = f"the step to replay from should be from 1 to {last}, not {from_step}"
            raise RecordingError(message, exhibit.seal.root)
        # The program has not yet said which models, generators and tools it has.
        assumed = {name: exhibit.raw[name] for name in ("models", "generators", "agent") if name in exhibit.raw}
        request = Request(Mode(mode), Target("this replay", manifest | assumed))
        results = [verify(exhibit, request)]
        if from_step > 1:
            results.append(verify(exhibit, replace(request, mode=Mode.EXACT), from_step - 1))
        rank = list(Verdict).index
        worst = min(results, key=lambda result: rank(result.verdict))
        if rank(worst.verdict) < rank(Verdict(accept)):
            message = f"{worst.mode} replay is {worst.verdict} here: {one_line(worst.reason)}"
            raise NotAdmissible(message, exhibit.seal.root)
        replay_of = {
            "run_id": exhibit.manifest.run_id,
            "mode": mode,
            **({"from_step": from_step} if mode == "live" else {}),
            "fingerprint": exhibit.seal.fingerprint,
            "verdict": worst.verdict.value,
        }
        return replay_of, f"{mode} replay is {worst.verdict}. {one_line(worst.reason)}"


def open_original(text: str) -> Original:
    reference = Reference.parse(text)
    path = os.path.abspath(reference.path)
    try:
        run = _named_run(path, reference)
        with Storage() as storage:
            exhibit = Rereader(storage, TrustStore().entries()).exhibit(run)
        _refuse_unfit(exhibit, path)
    except RecordingError:
        raise
    except TrajscopeError as error:
        raise RecordingError(error.message, error.file or path, error.line) from None
    tape = Tape(
        exhibit.raw,
        [_stated(placed, exhibit.events_file) for placed in exhibit.events],
        [placed.step for placed in exhibit.events],
        len(exhibit.steps),
        exhibit.artifacts,
        partial(_artifact, run.provenance.location),
    )
    return Original(exhibit, tape)


def _named_run(path: str, reference: Reference) -> Run:
    found = discover([path])
    # Not through `load`, whose worker processes would import the user's script again.
    with closing(SpoolFolder()) as spool:
        loaded = load_units([unit for unit in found.units if isinstance(unit, SealedRun | DetachedRun)], spool.path)
    if not loaded.runs:
        for problem in (*found.problems, *loaded.problems):
            if problem.unreadable:
                raise RecordingError(problem.message, problem.file, problem.line)
        raise RecordingError("is not a bundle; seal it with `trajscope seal`", path)
    wanted = loaded.runs if reference.run is None else reference.pick(loaded.runs)
    if len(wanted) == 1:
        return wanted[0]
    choices = listed(one_line(run.id) for run in wanted or loaded.runs)
    if wanted:
        raise RecordingError(f"holds {count(len(wanted), 'run')}; name one as PATH#RUN_ID, from {choices}", path)
    raise RecordingError(f"holds no run {reference.run}; it holds {choices}", path)


def _refuse_unfit(exhibit: Exhibit, path: str) -> None:
    if exhibit.seal.integrity is Integrity.BROKEN:
        raise NotAdmissible(f"the seal is broken: {one_line(exhibit.seal.faults[0].message)}", path)
    capture = exhibit.raw.get("capture")
    if not isinstance(capture, dict) or not str(capture.get("recorder")).startswith(RECORDER_FAMILY):
        raise RecordingError(
            "was not made by viewer.record, so its events cannot be matched to a program's calls", path
        )
    check_version(capture["recorder"], RECORDER_FAMILY, RECORDER_VERSION)


def _stated(placed: Placed[Event], file: str) -> Json:
    event = {name: value for name, value in placed.event if name in placed.event.model_fields_set}
    if not isinstance(event.get(REPLAY, {}), dict):
        raise RecordingError(f"an event's {REPLAY} should be an object", file, placed.line)
    if read_from(event) is None and not all(type(event.get(name, 0)) is int for name in ("id", "within")):
        raise RecordingError("an event's id should be a whole number", file, placed.line)
    return event


def _artifact(folder: Location, digest: str) -> bytes:
    location = folder / f"{layout.ARTIFACTS}{digest}"
    with Storage() as storage:
        data = storage.read(location)
    if sha256(data).hexdigest() != digest:
        raise RecordingError("changed on disk during the replay", str(location))
    return data
