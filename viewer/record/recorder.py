"""The public face: `record`, `replay`, and the Recorder that both give."""

import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast

from viewer.capture.entropy import excused
from viewer.capture.generators import Family
from viewer.errors import cause_of
from viewer.record import wrappers
from viewer.record.errors import RecordingError
from viewer.record.generators import Generators
from viewer.record.lifecycle import Recording, Replaying
from viewer.record.options import Options, StrPath, checked
from viewer.record.session import Session
from viewer.record.traffic import record_client
from viewer.record.values import plain

if TYPE_CHECKING:
    import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C")


def record(destination: StrPath, **options: Unpack[Options]) -> "Recorder":
    """Records the `with` block as a bundle: a zip if `destination` ends in .trajbundle or .zip, else a folder."""
    return Recorder(Recording(destination, checked(options), _calling_package()))


def replay(
    origin: StrPath,
    destination: StrPath,
    *,
    mode: Literal["exact", "live"] = "exact",
    from_step: int = 1,
    rerun_tools: bool = False,
    accept: Literal["admissible", "undetermined", "rejected"] = "undetermined",
    **options: Unpack[Options],
) -> "Recorder":
    """Like `record`, but answers the block's calls from `origin` (PATH, PATH#RUN_ID or a citation).

    `exact` makes no live call. `live` calls the model from `from_step` on, and everything else once the program
    leaves the record. `accept` is the worst verdict to go ahead on.
    """
    replaying = Replaying(os.fspath(origin), mode, from_step, rerun_tools, accept)
    return Recorder(Recording(destination, checked(options), _calling_package(), replaying))


def _calling_package() -> str:
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0]


class Recorder:
    """One run. Get it from `record` or `replay`, and use it in a `with` or `async with` block."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._generators = Generators()

    def __enter__(self) -> Self:
        self._recording.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._recording.end(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._recording.end(error)

    @property
    def _session(self) -> Session:
        if self._recording.session is None:
            raise RecordingError("the run has not begun; use it in a `with` block")
        return self._recording.session

    @property
    def run_id(self) -> str:
        return str(self._session.manifest["run_id"])

    @property
    def seed(self) -> int:
        """The root seed."""
        return self._session.root

    @property
    def fingerprint(self) -> str | None:
        """The bundle's, once it is sealed. It stays None for a run that was sampled out."""
        return self._recording.fingerprint

    def tool(self, function: F, *, name: str | None = None) -> F:
        """Each call is a step. Tools called from inside it nest under that step."""
        return cast(F, wrappers.tool(self._session, function, name or wrappers.name_of(function)))

    def client(self, client: C, *, name: str = "main") -> C:
        """Records an OpenAI, Anthropic or httpx client until the run ends, and returns that same client."""
        record_client(self._session, client, name)
        return client

    def model(
        self,
        function: F,
        *,
        name: str = "main",
        requested: str | None = None,
        digest: str | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> F:
        """For any other model. Arguments named `model`, `temperature` and so on are noted by themselves."""
        identity = {field: value for field, value in (("requested", requested), ("digest", digest)) if value}
        return cast(F, wrappers.model(self._session, function, name, identity, parameters or {}))

    def clock(self, function: F) -> F:
        """For `time.time`, `datetime.now` and the like."""
        return cast(F, wrappers.clock(self._session, function, wrappers.name_of(function)))

    def retrieval(self, function: F, *, index: str, version: str | None = None) -> F:
        return cast(F, wrappers.retrieval(self._session, function, index, version))

    def external(self, function: F, *, service: str, api_version: str | None = None, cache: str | None = None) -> F:
        """A read from another service. What it returns is kept only as a hash, unless `keep` has "bodies"."""
        return cast(
            F, wrappers.external(self._session, function, service, {"api_version": api_version, "cache": cache})
        )

    def policy(self, function: F, *, operation: str | None = None) -> F:
        """A function whose result is true if the operation is allowed."""
        label = {"operation": operation or wrappers.name_of(function)}
        return cast(F, wrappers.judgement(self._session, function, "policy_decision", label, "allowed"))

    def check(self, function: F, *, name: str | None = None) -> F:
        """A build or test whose result is true if it passed."""
        label = {"name": name or wrappers.name_of(function)}
        return cast(F, wrappers.judgement(self._session, function, "check", label, "passed"))

    def random(self, name: str, *, parameters: Mapping[str, Any] | None = None) -> random.Random:
        """The generator of this name. `parameters` are the bounds and thresholds that its draws are held against."""
        return cast(random.Random, self._named(name, Family.CPYTHON, "MT19937", parameters))

    def numpy(
        self, name: str, *, algorithm: str = "PCG64", parameters: Mapping[str, Any] | None = None
    ) -> "np.random.Generator":
        from viewer.model.sections import algorithm_name

        spelt = algorithm_name("PHILOX_4X64" if algorithm.upper() == "PHILOX" else algorithm)
        return cast("np.random.Generator", self._named(name, Family.NUMPY, spelt, parameters))

    def _named(self, name: str, family: Family, algorithm: str, parameters: Mapping[str, Any] | None) -> Any:
        if not isinstance(name, str) or not name.strip():
            raise RecordingError("a generator's name should be text that is not blank")
        return self._generators.get(self._session, name, family, algorithm, parameters)

    def message(self, role: str, text: Any) -> None:
        self._session.note({"type": "message", "role": role, "text": text})

    def artifact(self, name: str, content: bytes | str | os.PathLike[str]) -> None:
        """Keeps bytes, text, or the file at a Path, in the bundle."""
        if isinstance(content, os.PathLike):
            try:
                content = Path(content).read_bytes()
            except OSError as error:
                note = f"{name} could not be read: {cause_of(error)}."
                self.gap("artifact", "not retained", note)
                return
        data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
        self._session.note({"type": "artifact", "name": name, **self._session.reference(data, keep=True)})

    def transition(self, path: str, before: Any, after: Any) -> None:
        """Says that something in the manifest, such as `environment.policy.effective.scope`, changed mid-run."""
        self._session.note({"type": "transition", "path": path, "before": before, "after": after})

    def gap(self, what: str, why: str, note: str | None = None) -> None:
        """Declares that something happened here which is not in the record."""
        self._session.note({"type": "gap", "what": what, "why": why, **({"note": note} if note else {})})

    def outcome(self, status: Literal["success", "failure"], *, score: Any = None, message: str | None = None) -> None:
        if status not in ("success", "failure"):
            raise RecordingError(f'an outcome is "success" or "failure", not {status!r}')
        stated = {"status": status, "score": plain(score), "message": message}
        self._recording.outcome = {name: value for name, value in stated.items() if value is not None}

    def flag(self, reason: str) -> None:
        """Keeps the run whatever the sampling."""
        self._session.flags.append(str(reason))

    def harmless(self, reason: str) -> AbstractContextManager[None]:
        """Entropy drawn inside this block is logged with the reason, as not critical."""
        return excused(reason or "declared harmless")

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Tools called inside this block, from any thread or task, were issued together and have no order."""
        session = self._session
        outer = session.batch
        session.batch = outer or session.action_count + 1
        try:
            yield
        finally:
            session.batch = outer
