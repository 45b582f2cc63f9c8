"""What a signer states beside a signature: in which role, and when.

A seal holds no time, so that the same evidence always has the same fingerprint. Each signer therefore signs a second,
small payload that names the seal. It is kept in the signature's own entry, as `stated`, which other DSSE tools ignore.
"""

import os
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from viewer.model.strict import Strict

TESTIMONY = "application/vnd.trajscope.testimony.v1+json"
Role = Literal["sealed", "countersigned"]


class Testimony(Strict):
    # Of the statement that the signature is over.
    sha256: str
    role: Role
    time: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")]


def stated_time() -> str:
    """SOURCE_DATE_EPOCH fixes it, for those who need the same bytes twice."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "")
    moment = datetime.fromtimestamp(int(fixed), UTC) if fixed.isdecimal() and len(fixed) < 12 else datetime.now(UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
