"""Notices when threads or tasks take turns at one generator, so that timing decides who gets which draw."""

import sys
import threading
from typing import Any


class Turns:
    def __init__(self) -> None:
        self.is_raced = False
        self._thread: threading.Thread | None = None
        # Whether the last draw was made while no other thread was running.
        self._was_alone = True
        self._task: Any = None
        self._crowded_task: Any = None

    def take(self) -> None:
        """Called at each draw. A thread may take over from one that was alone, since that one started it afterwards."""
        thread = threading.current_thread()
        if thread is not self._thread and not self._was_alone:
            self.is_raced = True
        self._thread, self._was_alone = thread, thread is threading.main_thread() and threading.active_count() == 1
        tasks = sys.modules.get("asyncio.tasks")
        loop = tasks and tasks.events._get_running_loop()
        if tasks and loop and (task := tasks.current_task(loop)) is not self._task:
            self._task = task
            if len(tasks.all_tasks(loop)) > 1:
                self.is_raced |= self._crowded_task not in (None, task)
                self._crowded_task = task
