"""The status bar: what is open and how it is matched, and the progress of slow work."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from viewer.gui.kit.widgets import Label, button, holding, row
from viewer.gui.state import State
from viewer.text import count, one_line

_REMARK_MILLISECONDS = 8000
# Work that ends sooner than this is not worth a flicker.
_PATIENCE_MILLISECONDS = 150


class StatusBar(QStatusBar):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._share = 0.0
        self.summary, self.remark, self._job = (Label(role="small", wrap=False) for _ in range(3))
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(160)
        self.progress.setAccessibleName("Progress")
        self.cancel = button("Cancel", self.cancel_work, "link")
        self._busy = holding(row(self._job, self.progress, self.cancel))
        self._busy.hide()
        self.summary.setMinimumWidth(1)
        self.remark.setMinimumWidth(1)
        self.addWidget(holding(row(self.summary, None, self.remark, self._busy, spacing=14, margins=(12, 1, 8, 1))), 1)
        self.setSizeGripEnabled(False)
        self.setMinimumHeight(28)
        self._fading = QTimer(self, singleShot=True, interval=_REMARK_MILLISECONDS)
        self._fading.timeout.connect(lambda: self.remark.show_text(""))
        self._waiting = QTimer(self, singleShot=True, interval=_PATIENCE_MILLISECONDS)
        self._waiting.timeout.connect(self._show_progress)
        state.said.connect(self._say)
        state.jobs.changed.connect(self._show_jobs)
        state.trees_changed.connect(self._summarise)
        state.loading_ended.connect(self._summarise)
        state.opening.began.connect(self._summarise)
        self._summarise()

    def cancel_work(self) -> None:
        # Merging and drawing go on, so that what was read so far is shown, and so does keeping notes.
        for job in self._state.jobs.running:
            if job.key not in ("trees", "layout", "recovery"):
                job.cancel()
        self._say("Cancelled. What was already read stays open.")

    def _say(self, text: str) -> None:
        self.remark.show_text(one_line(text, 110), text)
        self._fading.start()

    def _summarise(self) -> None:
        state = self._state
        runs, trees = state.runs, state.trees
        parts = [count(len(runs), "run"), count(sum(run.step_count for run in runs), "step")] if runs else []
        parts += [count(len(trees), "task")] if len(trees) > 1 else []
        parts += [str(trees[0].matching)] if len(runs) > 1 else []
        parts += ["every file was read in full"] if runs and not (state.evidence.problems or state.is_opening) else []
        text = " · ".join(parts)
        self.summary.show_text(one_line(text, 150), text)

    def _show_jobs(self) -> None:
        job = next((job for job in self._state.jobs.running if not job.cancelled()), None)
        # Until there are runs, the middle of the window shows how far opening has come.
        if job is None or (self._state.is_opening and not self._state.trees):
            self._waiting.stop()
            self._busy.hide()
            return
        self._job.show_text(f"{job.title}…")
        self._share = job.progress or 0
        if not self._waiting.isActive():
            self._waiting.start()

    def _show_progress(self) -> None:
        """Not as soon as a job reports: the bar repaints the window on the spot, on top of the work just done."""
        self._busy.show()
        self.progress.setRange(0, 1000 if self._share else 0)
        self.progress.setValue(round(self._share * 1000))
