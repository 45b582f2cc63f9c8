"""What the inspector says while nothing is selected: what is open, whether it is authentic, and where to go next."""

from viewer.graph.names import bare_model
from viewer.gui.kit.widgets import Label, Member, button, heading
from viewer.gui.panels.repeats import repeats_section
from viewer.gui.panels.run_facts import run_section
from viewer.gui.panels.tally import MOST_AT_ONCE, tally_of
from viewer.gui.panels.verdict import verdict_section
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.selection import Selection
from viewer.text import count, listed, one_line

_FOR_ONE = "Select a call to see what it was given and what came back. Drop another run to compare."
_FOR_SEVERAL = "Select a step, a fork or a run to read it here. Ctrl-click a second run to compare the two."


def introduction(state: State, opened: set[str]) -> list[list[Member]]:
    runs = state.runs
    if not runs:
        return []
    is_lone = len(runs) == 1
    tasks = f" of {count(len(state.trees), 'task')}" if len(state.trees) > 1 else ""
    title = one_line(runs[0].label, 200) if is_lone else count(len(runs), "run") + tasks
    about, verdict = [repeats_section(state), _demo(state), _models(state)], _verdict(state, runs, opened)
    return [
        [Label(title, "title"), Label(_FOR_ONE if is_lone else _FOR_SEVERAL, "muted")],
        # A verdict that was asked for comes first.
        *([verdict, *about] if state.verdicts else [*about, verdict]),
        run_section(runs[0]) if is_lone else [],
    ]


def _verdict(state: State, runs: list[Run], opened: set[str]) -> list[Member]:
    if len(runs) > MOST_AT_ONCE:
        return [button("Verify everything  Shift+V", lambda: state.verdicts.verify_whole(runs))]
    everything = Selection.of_runs(runs)
    tally = tally_of(state.verdicts, everything)
    return verdict_section(state, everything, tally, state.names.alone, opened, is_brief=len(runs) > 1)


def _demo(state: State) -> list[Member]:
    if not state.opening.has_demo:
        return []
    from viewer.demo import STORY

    return [heading("The demo"), *map(Label, STORY.split("\n\n"))]


def _models(state: State) -> list[Member]:
    """The graph shows one task, so nothing else points to the answer over all of them."""
    one_each = {run.summary.model: run for run in state.runs if run.summary.model}
    models = sorted(set(map(bare_model, one_each.values())))
    if len(models) < 2 or len(state.trees) < 2:
        return []
    ask = button("How do they differ?", lambda: state.tab_requested.emit("Cohort"))
    return [heading("Models"), Label(listed(models, 4)), ask]
