"""What the commands for finding and reading do: each shows its tab, then asks it."""

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from viewer.gui.transcript.tab import TranscriptTab
    from viewer.gui.window import Window


def transcript(window: "Window") -> "TranscriptTab":
    tab = cast("TranscriptTab", window.tabs.tab("Transcript"))
    if not tab.isVisible():
        window.show_tab("Transcript")
    return tab
