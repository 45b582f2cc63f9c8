"""The colours of the light and the dark theme, for the window and for drawings that are saved."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Theme:
    name: str
    background: str
    surface: str
    border: str
    text: str
    muted: str
    accent: str
    selection: str
    lane: str
    good: str
    good_fill: str
    bad: str
    bad_fill: str
    doubt: str
    doubt_fill: str
    environment: str
    environment_fill: str
    # The two sides of a comparison. Steel and sand: green, red and yellow judge, and brighter hues are drift.
    a: str
    a_fill: str
    b: str
    b_fill: str

    def tone(self, tone: str) -> tuple[str, str]:
        """The line and fill colours for "good", "bad", "doubt", "plain", "a" or "b"."""
        if tone == "plain":
            return self.muted, self.surface
        return getattr(self, tone), getattr(self, f"{tone}_fill")


LIGHT = Theme(
    *("light", "#ffffff", "#f6f8fa", "#d8dde4", "#1c2430", "#5f6b7f", "#14787b", "#e1f2f1", "#8491a5"),
    *("#1c6c45", "#e6f6ec", "#ab060f", "#fdecee", "#846b07", "#fdf7e2", "#c2570c", "#fff5ee"),
    *("#26477e", "#dfe9fa", "#5c3f3f", "#f0e5da"),
)
DARK = Theme(
    *("dark", "#171b22", "#20262f", "#363e4b", "#e4e8ee", "#9aa6b8", "#45cdbd", "#1c3b3b", "#6d7a8e"),
    *("#59d38c", "#193326", "#f2707f", "#402126", "#f1d04b", "#38311a", "#f0934e", "#35261b"),
    *("#9cbbf5", "#1f3050", "#f3e3d6", "#40352c"),
)

_TONES: dict[object, str] = {
    **dict.fromkeys(("admissible", "pass", True), "good"),
    **dict.fromkeys(("rejected", "fail", False), "bad"),
    **dict.fromkeys(("undetermined", "unknown", "warn"), "doubt"),
}


def tone_of(answer: str | bool | None) -> str:
    """For a verdict, a finding's result, or whether a run succeeded."""
    return "plain" if answer is None else _TONES.get(answer, "plain")
