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
    # The two sides of a comparison. Neither is the good one, so neither is green or red.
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
    *("light", "#ffffff", "#f6f8fa", "#d8dde4", "#1c2430", "#5f6b7f", "#0b7a70", "#e1f2ef", "#8491a5"),
    *("#15803d", "#e6f6ec", "#c42b2f", "#fdecee", "#80660f", "#fdf7e2", "#c2570c", "#fff5ee"),
    *("#1d5bb8", "#e8f0fc", "#8a3fa8", "#f6ecfa"),
)
DARK = Theme(
    *("dark", "#171b22", "#20262f", "#363e4b", "#e4e8ee", "#9aa6b8", "#45cdbd", "#1c3b3b", "#6d7a8e"),
    *("#5fd08a", "#193326", "#ff8b8e", "#402126", "#e5c560", "#38311a", "#f0934e", "#35261b"),
    *("#86b4ff", "#1c2b45", "#d6a2f0", "#332340"),
)

_TONES: dict[object, str] = {
    **dict.fromkeys(("admissible", "pass", True), "good"),
    **dict.fromkeys(("rejected", "fail", False), "bad"),
    **dict.fromkeys(("undetermined", "unknown", "warn"), "doubt"),
}


def tone_of(answer: str | bool | None) -> str:
    """For a verdict, a finding's result, or whether a run succeeded."""
    return "plain" if answer is None else _TONES.get(answer, "plain")
