"""Times searching and reading in the real window, with the longest stall:
`python -m tests.benchmarks.workbench`, under Xvfb.
"""

import json
import os
import random
import tempfile
import time
from pathlib import Path

WORDS = ("order", "parcel", "ledger", "policy", "balance", "shipping", "invoice", "customer", "address", "status")


def write_events(folder, steps, seed):
    folder.mkdir()
    chance = random.Random(seed)
    texts = [" ".join(chance.choices(WORDS, k=60))[:385] for _ in range(500)]
    (folder / "manifest.json").write_text(json.dumps({"run_id": folder.name, "task": {"id": folder.name}}))
    with open(folder / "events.jsonl", "w") as file:
        for step in range(steps):
            moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_796_000_000 + step))
            text = chance.choice(texts) + " needle" * (step == steps // 2)
            action = {"type": "action", "id": step, "name": chance.choice(WORDS), "arguments": {"text": text}}
            result = {"type": "observation", "id": step, "output": chance.choice(texts), "error": step % 997 == 0}
            for seq, event in enumerate((action, result), 2 * step):
                file.write(json.dumps({"seq": seq, "time": moment} | event) + "\n")
    return folder


def write_large_result(folder):
    folder.mkdir()
    output = "".join(f"line {number:>9} of a long log, with some words after it\n" for number in range(950_000))
    events = [
        {"type": "action", "id": 1, "name": "cat", "arguments": "cat big.log"},
        {"type": "observation", "id": 1, "output": output + "the very end"},
    ]
    (folder / "manifest.json").write_text(json.dumps({"run_id": folder.name}))
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    return folder


def main(application, window, folder):
    window.resize(1600, 900)
    window.show()
    state = window.state

    def measure(title, action):
        """A stall is processor time on the window's thread, so that other load on the machine does not count."""
        began, last = time.perf_counter(), time.thread_time()
        action()
        longest, quiet = 0.0, 0
        while quiet < 3:
            application.processEvents()
            longest = max(longest, time.thread_time() - last)
            time.sleep(0.005)
            last, quiet = time.thread_time(), 0 if state.jobs.running else quiet + 1
        print(f"{title:<44} {time.perf_counter() - began:6.2f} s, longest stall {longest * 1000:4.0f} ms", flush=True)

    paths = [write_events(folder / f"run-{at}", steps, at) for at, steps in enumerate((170_000, 165_000, 165_000))]
    measure("open a million events", lambda: state.open_paths(list(map(str, paths))))
    for text in (
        "needle",
        "needle",
        "parcel",
        "tool:ledger",
        r"/need+le\b/",
        "/(needle|thread)s?/",
        "/(needle|pin$)/",
        r"/\d{5}[a-z]/",
    ):
        measure(f"search {text}", lambda text=text: state.search.start(text))
        print(f"    {state.search.found.hit_count:,} hits")
    state.search.start("")
    measure("transcript of 340,000 events", lambda: window.show_tab("Transcript"))
    transcript = window.tabs.tab("Transcript")
    measure("go to step 150,000", lambda: transcript.select_step(150_000))
    measure("a page down", lambda: transcript.view.scroll_by(600))
    measure("timeline", lambda: window.show_tab("Timeline"))
    measure("timeline by the clock", lambda: window.tabs.tab("Timeline").axis_box.setCurrentIndex(2))
    measure("runs", lambda: window.show_tab("Runs"))
    state.remove_runs(state.runs)
    large = write_large_result(folder / "large")
    measure("open a 50 MB result", lambda: state.open_paths([str(large)]))
    measure("its transcript", lambda: window.show_tab("Transcript"))
    measure("search its last line", lambda: state.search.start('"the very end"'))
    measure("go to that hit", lambda: window.hits.go(1))


if __name__ == "__main__":
    from PySide6.QtWidgets import QApplication

    from viewer.gui.app import main_window, tune_interpreter

    tune_interpreter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRAJSCOPE_HOME"] = scratch
        application = QApplication([])
        with main_window() as window:
            main(application, window, Path(scratch))
