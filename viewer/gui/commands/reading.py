"""What the commands for reading act on. A tab is shown before it is used."""

from typing import TYPE_CHECKING, cast

from viewer.gui.following import FollowingTab
from viewer.gui.workbench import Workbench

if TYPE_CHECKING:
    from viewer.gui.activity.tab import ActivityTab
    from viewer.gui.runs.tab import RunsTab
    from viewer.gui.timeline.tab import TimelineTab
    from viewer.gui.transcript.tab import TranscriptTab


def _shown(window: Workbench, name: str) -> FollowingTab:
    # Showing a tab moves the focus, which a command may be about to use.
    tab = cast(FollowingTab, window.tabs.tab(name))
    if not tab.isVisible():
        window.show_tab(name)
        # A tab that was only just built is shown a moment later.
        tab.show()
    return tab


def activity(window: Workbench) -> "ActivityTab":
    return cast("ActivityTab", _shown(window, "Activity"))


def transcript(window: Workbench) -> "TranscriptTab":
    return cast("TranscriptTab", _shown(window, "Transcript"))


def runs_table(window: Workbench) -> "RunsTab":
    return cast("RunsTab", _shown(window, "Runs"))


def timeline(window: Workbench) -> "TimelineTab":
    return cast("TimelineTab", _shown(window, "Timeline"))
