"""What the verifier is asked."""

from dataclasses import dataclass, field
from datetime import date

from viewer.verify.finding import Mode, Profile
from viewer.verify.pinning import PinningTable
from viewer.verify.target import Target


@dataclass(frozen=True)
class Request:
    mode: Mode = Mode.SEEDED
    target: Target = field(default_factory=Target)
    profile: Profile = Profile.FULL
    require_signature: bool = False
    # Fingerprints kept elsewhere, of bundles or runs. A run must match one.
    expected: tuple[str, ...] = ()
    today: date = field(default_factory=date.today)
    pinning: PinningTable = field(default_factory=PinningTable.load)
