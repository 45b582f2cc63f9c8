"""The in-toto Statements: `seal.json` for each run, `bundle.json` over them all, and `handover.json`.

None holds a time or a tool version, so sealing the same evidence twice gives the same fingerprints.
"""

from typing import Annotated, ClassVar, Self

from pydantic import Field, ValidationError

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_pretty, is_finite
from viewer.files.jsontext import parse
from viewer.model.strict import Id, Strict, check_version, type_faults

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
SEAL_VERSION = 1
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Digest(Strict):
    sha256: Sha256


class Subject(Strict):
    name: str
    digest: Digest


class Intake(Strict):
    """Present when the run was made from another tool's log, so that the seal dates only from intake."""

    reader: str
    reader_version: str
    label: str


class RunPredicate(Strict):
    run_id: Id
    event_count: int
    merkle_root: Sha256
    intake: Intake | None = None


class BundlePredicate(Strict):
    # The run id for each folder under runs/, so that a removed run can still be named.
    runs: dict[str, str]
    sources: list[Sha256]


class HandoverPredicate(Strict):
    # The subjects that were opened by name. Such a file is a run of its own, also if another run takes it in.
    named: list[str]


class Statement(Strict):
    family: ClassVar[str]
    type: str = Field(alias="_type")
    subject: list[Subject]
    predicateType: str

    @classmethod
    def encode(cls, digests: dict[str, str], predicate: Strict) -> bytes:
        return dump_pretty(
            {
                "_type": STATEMENT_TYPE,
                "subject": [{"name": name, "digest": {"sha256": digests[name]}} for name in sorted(digests)],
                "predicateType": f"{cls.family}{SEAL_VERSION}",
                "predicate": predicate.model_dump(exclude_none=True),
            }
        )

    @classmethod
    def decode(cls, data: bytes) -> Self:
        value = parse(data)
        if isinstance(value, dict):
            check_version(value.get("predicateType"), cls.family, SEAL_VERSION)
        if not is_finite(value):
            raise TrajscopeError("it holds NaN or an infinity")
        try:
            statement = cls.model_validate(value)
        except ValidationError as error:
            raise TrajscopeError(next(iter(type_faults(error, value).values()))) from None
        if (statement.type, statement.predicateType) != (STATEMENT_TYPE, f"{cls.family}{SEAL_VERSION}"):
            raise TrajscopeError("it is another kind of statement")
        if len(statement.digests()) < len(statement.subject):
            raise TrajscopeError("it names a file twice")
        return statement

    def digests(self) -> dict[str, str]:
        return {subject.name: subject.digest.sha256 for subject in self.subject}


class RunSeal(Statement):
    family = "urn:trajscope:run-seal:v"
    predicate: RunPredicate


class BundleSeal(Statement):
    family = "urn:trajscope:bundle-seal:v"
    predicate: BundlePredicate


class HandoverSeal(Statement):
    """Its subjects are all the other files below data/."""

    family = "urn:trajscope:handover:v"
    predicate: HandoverPredicate
