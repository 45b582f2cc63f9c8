"""Every command, declared once. The menus, shortcuts, context menus, toolbar and palette are built from this table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

from viewer.graph.match import MatchRule
from viewer.gui.colouring import Colouring
from viewer.gui.commands import drawing, examining, operations
from viewer.gui.commands.reading import activity, runs_table, timeline, transcript
from viewer.gui.kit.theme import THEME_CHOICES
from viewer.gui.workbench import Workbench
from viewer.present.replaying import place_to_replay
from viewer.verify.finding import Mode, Profile

if TYPE_CHECKING:
    from viewer.gui.cohort.tab import CohortTab
    from viewer.gui.compare.tab import CompareTab

Test = Callable[[Workbench], object]


@dataclass(frozen=True)
class Command:
    id: str
    # A menu, or "Menu/Submenu".
    menu: str
    title: str
    shortcut: str
    run: Callable[[Workbench], object]
    enabled: Test = bool
    checked: Test | None = None
    # A line is drawn above it.
    starts_group: bool = False


def has_runs(w: Workbench) -> object:
    return w.state.trees


def has_case(w: Workbench) -> object:
    return w.state.trees or w.state.evidence.notes.all


def has_selection(w: Workbench) -> object:
    return w.state.selection.runs


def has_nodes(w: Workbench) -> object:
    return w.state.selection.nodes


def _is_in_bundle(w: Workbench) -> object:
    return w.state.selection.run and w.state.selection.run.provenance.bundle_fingerprint


def _can_recheck(w: Workbench) -> object:
    return (w.state.trees or w.state.evidence.handovers) and not w.state.is_loading


def _can_compare(w: Workbench) -> object:
    return w.state.selection.pair or (w.state.tree and len(w.state.tree.runs) > 1)


def _can_replay(w: Workbench) -> object:
    return place_to_replay(w.state.selection)


def _is_wide(w: Workbench) -> object:
    return w.is_wide


def _target_is(name: str) -> Test:
    return lambda w: w.state.verdicts.request.target.name.startswith(name)


def _match(number: int, rule: MatchRule) -> Command:
    return Command(
        f"match-{rule}",
        "Compare/Match steps by",
        f"{rule.capitalize()}: {rule.meaning}",
        f"Alt+{number}",
        lambda w: w.state.set_matching(replace(w.state.matching, rule=rule)),
        checked=lambda w: w.state.matching.rule is rule,
    )


def _colour(number: int, colouring: Colouring) -> Command:
    return Command(
        f"colour-{colouring}",
        "View/Colour lanes by",
        colouring.capitalize(),
        f"Ctrl+K, {number}",
        lambda w: w.state.colour_by(colouring),
        has_runs,
        lambda w: w.state.colouring is colouring,
    )


def _theme(choice: str) -> Command:
    return Command(
        f"theme-{choice}",
        "View/Theme",
        choice.capitalize(),
        f"Ctrl+K, {choice[0].upper()}",
        lambda w: w.state.choose_theme(choice),
        checked=lambda w: w.state.theme_choice == choice,
    )


def _mode(mode: Mode) -> Command:
    return Command(
        f"mode-{mode}",
        "Verify/Replay mode",
        f"{mode.capitalize()}: {mode.question}",
        f"Ctrl+R, {mode[0].upper()}",
        lambda w: w.state.verdicts.ask_differently(mode=mode),
        checked=lambda w: w.state.verdicts.request.mode is mode,
    )


def _toggle_profile(w: Workbench) -> None:
    is_light = w.state.verdicts.request.profile is Profile.LIGHT
    w.state.verdicts.ask_differently(profile=Profile.FULL if is_light else Profile.LIGHT)


def _to_difference(w: Workbench, by: int) -> None:
    w.show_tab("Compare")
    cast("CompareTab", w.tabs.tab("Compare")).go_to_difference(by)


def _export_cohort(w: Workbench) -> None:
    w.show_tab("Cohort")
    cast("CohortTab", w.tabs.tab("Cohort")).export()


def tab_command(number: int, name: str) -> Command:
    return Command(f"tab-{name.lower()}", "View", name, f"Ctrl+{number}", lambda w: w.show_tab(name), has_runs)


_FILE = (
    Command("open", "File", "Open…", "Ctrl+O", Workbench.ask_for_files),
    Command("open-folder", "File", "Open a folder…", "Ctrl+Shift+O", Workbench.ask_for_folder),
    Command("open-found", "File", "Open from this computer…", "Ctrl+K, O", operations.open_found),
    Command("demo", "File", "Open the demo", "Ctrl+Shift+D", lambda w: w.state.open_demo()),
    Command("save", "File", "Save the case", "Ctrl+S", lambda w: w.casework.save(), has_case, starts_group=True),
    Command("save-as", "File", "Save the case as…", "Ctrl+Shift+S", lambda w: w.casework.save_as(), has_case),
    Command("seal", "File", "Seal into a bundle…", "Ctrl+Shift+B", operations.seal, has_runs, starts_group=True),
    Command("sign", "File", "Sign or countersign a bundle…", "Ctrl+K, B", examining.sign, has_runs),
    Command("export", "File", "Export PDF…", "Ctrl+E", operations.export_pdf, has_runs),
    Command("svg", "File", "Save the graph or comparison as SVG…", "Ctrl+K, G", drawing.save_svg, has_runs),
    Command("handover", "File", "Hand over…", "Ctrl+Shift+H", examining.hand_over, has_runs),
    Command(
        "cancel", "File", "Cancel the work under way", "Ctrl+.", lambda w: w.status.cancel_work(), starts_group=True
    ),
    Command("quit", "File", "Quit", "Ctrl+Q", lambda w: w.close()),
)
_EDIT = (
    Command(
        "undo", "Edit", "Undo", "Ctrl+Z", lambda w: w.casework.step(-1), lambda w: w.state.evidence.notes.can_step(-1)
    ),
    Command(
        "redo",
        "Edit",
        "Redo",
        "Ctrl+Shift+Z",
        lambda w: w.casework.step(1),
        lambda w: w.state.evidence.notes.can_step(1),
    ),
    Command(
        "note", "Edit", "Add a note…", "N", partial(operations.annotate, kind="note"), has_selection, starts_group=True
    ),
    Command("tag", "Edit", "Add a tag…", "T", partial(operations.annotate, kind="tag"), has_selection),
    Command("bookmark", "Edit", "Set or clear a bookmark", "B", operations.toggle_bookmark, has_selection),
    Command("notes", "Edit", "All notes and bookmarks…", "Shift+N", operations.all_notes),
    Command("conclusion", "Edit", "Conclusion…", "Ctrl+K, C", examining.conclude, has_case),
    Command("custody", "Edit", "Custody log…", "Ctrl+K, U", examining.custody, has_case),
    Command(
        "cite",
        "Edit",
        "Copy a reference to this step",
        "Ctrl+Shift+C",
        operations.copy_reference,
        has_selection,
        starts_group=True,
    ),
    Command(
        "copy-fingerprint",
        "Edit",
        "Copy the bundle's fingerprint",
        "Ctrl+Shift+F",
        operations.copy_fingerprint,
        _is_in_bundle,
    ),
    Command(
        "remove",
        "Edit",
        "Remove from the window",
        "Ctrl+Delete",
        lambda w: w.state.remove_runs(w.state.selection.runs),
        has_selection,
        starts_group=True,
    ),
)
_VIEW = (
    Command(
        "back", "View", "Back", "Alt+Left", lambda w: w.state.go(-1), lambda w: w.state.can_go(-1), starts_group=True
    ),
    Command("forward", "View", "Forward", "Alt+Right", lambda w: w.state.go(1), lambda w: w.state.can_go(1)),
    Command("wide", "View", "Use the full width", "W", lambda w: w.toggle_side_panes(), has_runs, _is_wide),
    Command("next-fork", "View", "Next fork", "]", lambda w: w.graph(show=True).go_to_fork(1), has_runs),
    Command("previous-fork", "View", "Previous fork", "[", lambda w: w.graph(show=True).go_to_fork(-1), has_runs),
    Command("fit", "View", "Fit the graph", "F", lambda w: w.graph().canvas.camera.fit(), has_runs, starts_group=True),
    Command("zoom-in", "View", "Zoom in", "Ctrl+=", lambda w: w.graph().canvas.camera.zoom_by(1.3), has_runs),
    Command("zoom-out", "View", "Zoom out", "Ctrl+-", lambda w: w.graph().canvas.camera.zoom_by(1 / 1.3), has_runs),
    Command(
        "fold",
        "View",
        "Fold or unfold this stretch",
        "U",
        lambda w: w.graph().toggle_fold(list(w.state.selection.nodes)),
        has_nodes,
    ),
    Command(
        "unfold-all",
        "View",
        "Unfold every step",
        "Shift+U",
        lambda w: w.graph(show=True).unfold_everything(not w.graph().folding.everything_unfolded),
        has_runs,
        lambda w: w.state.trees and w.graph().folding.everything_unfolded,
    ),
    Command(
        "focus",
        "View",
        "Focus on this subtree",
        "Shift+F",
        lambda w: w.graph(show=True).focus_on(None if w.graph().folding.focus else w.state.selection.nodes[0]),
        lambda w: w.state.trees and (w.state.selection.nodes or w.graph().folding.focus),
        lambda w: w.state.trees and w.graph().folding.focus,
    ),
    Command(
        "overview",
        "View",
        "Overview of all tasks",
        "O",
        lambda w: w.graph(show=True).show_overview(not w.graph().is_overview),
        has_runs,
        lambda w: w.state.trees and w.graph().is_overview,
    ),
    *(_colour(number, colouring) for number, colouring in enumerate(Colouring)),
    *map(_theme, THEME_CHOICES),
)
_PANELS = (
    Command("show-evidence", "View/Panels", "Evidence", "Ctrl+K, E", lambda w: w.show_pane(w.evidence), has_runs),
    Command("show-inspector", "View/Panels", "Inspector", "Ctrl+K, I", lambda w: w.show_pane(w.inspector), has_runs),
    Command(
        "show-hits", "View/Panels", "Found", "Ctrl+K, F", lambda w: w.show_pane(w.hits), lambda w: w.state.search.text
    ),
    Command("show-problems", "View/Panels", "Problems", "Ctrl+K, P", lambda w: w.show_pane(w.problems)),
    Command("reset-layout", "View", "Reset layout", "Ctrl+K, R", Workbench.reset_layout),
)
_FIND = (
    Command("find", "Edit", "Filter or search", "Ctrl+F", lambda w: w.find_bar.begin(), has_runs, starts_group=True),
    Command("next-hit", "Edit", "Next hit", "F3", lambda w: w.hits.go(1), has_runs),
    Command("previous-hit", "Edit", "Previous hit", "Shift+F3", lambda w: w.hits.go(-1), has_runs),
    Command("clear-filter", "Edit", "Clear the filter", "Ctrl+L", lambda w: w.find_bar.dismiss(), has_runs),
)
_READ = tuple(
    Command(name, "View/Reading", title, shortcut, run, has_runs)
    for name, title, shortcut, run in (
        ("go-to-step", "Go to a step…", "Ctrl+G", lambda w: transcript(w).ask_for_step()),
        ("next-step", "Next step", "J", lambda w: transcript(w).move_by(1)),
        ("previous-step", "Previous step", "K", lambda w: transcript(w).move_by(-1)),
        ("next-run", "The same step in the next run", "Shift+J", lambda w: transcript(w).switch_run(1)),
        ("previous-run", "The same step in the previous run", "Shift+K", lambda w: transcript(w).switch_run(-1)),
        ("event-types", "Event types to show…", "Ctrl+Shift+T", lambda w: transcript(w).kinds_button.showMenu()),
        ("source", "Show the original bytes…", "Ctrl+U", lambda w: transcript(w).show_source()),
        ("history", "History of this call's file", "H", lambda w: activity(w).show_history()),
        ("values", "Where this call's values came from", "S", lambda w: activity(w).show_sources()),
        ("treat-tool", "Treat this tool as…", "Ctrl+K, T", lambda w: activity(w).treat_tool()),
        ("export-activity", "Export the Activity table as CSV…", "Ctrl+K, X", lambda w: activity(w).views.export()),
        ("columns", "Columns of the Runs table…", "Ctrl+Shift+L", lambda w: runs_table(w).choose_columns()),
        ("sort", "Sort the Runs table…", "Ctrl+Shift+R", lambda w: runs_table(w).sort_button.showMenu()),
        ("axis", "Switch the timeline's axis", "Ctrl+Shift+A", lambda w: timeline(w).next_axis()),
    )
)
_COMPARE = (
    Command("compare", "Compare", "Compare", "C", lambda w: w.show_tab("Compare"), _can_compare),
    Command("nearest", "Compare", "Compare with the nearest good run", "G", operations.nearest_good_run, has_selection),
    Command("next-difference", "Compare", "Next difference", "D", lambda w: _to_difference(w, 1), has_runs),
    Command(
        "previous-difference", "Compare", "Previous difference", "Shift+D", lambda w: _to_difference(w, -1), has_runs
    ),
    Command("export-cohort", "Compare", "Export the cohort…", "Ctrl+Shift+X", _export_cohort, has_runs),
    *(_match(number, rule) for number, rule in enumerate(MatchRule, 1)),
    Command("group", "Compare", "Group these runs as one task…", "Ctrl+Shift+G", operations.group, has_selection),
    Command("masks", "Compare", "Masks…", "Ctrl+Shift+M", operations.masks),
    Command(
        "split",
        "Compare",
        "Split by environment",
        "Ctrl+Shift+E",
        lambda w: w.state.split_by_environment(not w.state.is_split_by_environment),
        checked=lambda w: w.state.is_split_by_environment,
    ),
)
_VERIFY = (
    Command("verify", "Verify", "Verify the selection", "V", operations.verify_selection, has_runs),
    Command("verify-all", "Verify", "Verify everything open", "Shift+V", operations.verify_everything, has_runs),
    Command("replay", "Verify", "Replay from here…", "Ctrl+R, H", lambda w: w.inspector.offer_replay(), _can_replay),
    *map(_mode, Mode),
    Command(
        "target-recorded",
        "Verify/Target",
        "As recorded",
        "Ctrl+T, A",
        partial(operations.choose_target, against=None),
        checked=_target_is("as recorded"),
    ),
    Command(
        "target-here",
        "Verify/Target",
        "Here: this machine",
        "Ctrl+T, H",
        partial(operations.choose_target, against="here"),
        checked=_target_is("here"),
    ),
    Command(
        "target-run", "Verify/Target", "The selected run", "Ctrl+T, R", operations.target_selected_run, has_selection
    ),
    Command("target-file", "Verify/Target", "A manifest file…", "Ctrl+T, F", operations.target_file),
    Command(
        "light",
        "Verify",
        "Light profile",
        "Ctrl+R, P",
        _toggle_profile,
        checked=lambda w: w.state.verdicts.request.profile is Profile.LIGHT,
    ),
    Command(
        "require-signature",
        "Verify",
        "Require a trusted signature",
        "Ctrl+R, T",
        lambda w: w.state.verdicts.ask_differently(require_signature=not w.state.verdicts.request.require_signature),
        checked=lambda w: w.state.verdicts.request.require_signature,
        starts_group=True,
    ),
    Command(
        "expect",
        "Verify",
        "Expect a fingerprint…",
        "Ctrl+R, F",
        operations.expect_fingerprint,
        checked=lambda w: w.state.verdicts.request.expected,
    ),
    Command("trust", "Verify", "Trusted keys…", "Ctrl+Shift+K", operations.trusted_keys),
    Command("make-key", "Verify", "Make a signing key…", "Ctrl+K, K", examining.make_key),
    Command(
        "recheck",
        "Verify",
        "Recheck a handover or report…",
        "Ctrl+R, R",
        examining.recheck,
        _can_recheck,
        starts_group=True,
    ),
)
_HELP = (
    Command("manual", "Help", "Manual", "F1", operations.manual),
    Command("palette", "Help", "All commands…", "Ctrl+Shift+P", operations.palette),
    Command("about", "Help", "About trajscope", "Shift+F1", operations.about),
)

MENUS = ("File", "Edit", "View", "Compare", "Verify", "Help")
COMMANDS = (*_FILE, *_EDIT, *_FIND, *_VIEW, *_READ, *_PANELS, *_COMPARE, *_VERIFY, *_HELP)
# By id; None draws a line.
CONTEXT_MENU = (
    "verify",
    "compare",
    "nearest",
    "target-run",
    "replay",
    None,
    "fold",
    "focus",
    "fit",
    None,
    "note",
    "bookmark",
    "cite",
    "copy-fingerprint",
    None,
    "group",
    "remove",
)
