"""What a command line did, given how it ended. In a failed line, what came before the failing part still counts."""

import re
from collections.abc import Callable

from viewer.effects.effect import Effect, Kind, Status, not_understood
from viewer.effects.paths import base_name
from viewer.effects.shell.line import Unreadable
from viewer.effects.shell.walk import Stage, Walk
from viewer.effects.workspace import Workspace

_EDGE_OF_OUTPUT = 2000
_MOST_COMPLAINTS = 50
_COMPLAINT = re.compile(
    r"^(?:/[\w/.-]{0,60}/)?(\(eval\)|[\w.+-]{1,30}):(?: line \d+:| -c:| ?\d+:)? (.{1,300})", re.MULTILINE
)
_TRACEBACK = re.compile(r'Traceback \(most recent call last\):\s{1,9}File "[^"]{0,300}", line (\d{1,9}), in <module>')
_NEVER_STARTED = re.compile(r"^(?:Syntax|Indentation|Tab)Error: |: can't open file ", re.MULTILINE)
_SHELLS = frozenset({"bash", "-bash", "sh", "zsh", "dash", "(eval)"})
_CANNOT = re.compile(
    r"no such file|permission denied|not permitted|read-only file|cannot |can't |couldn't |is a directory|not found"
    r"|not a directory|-e expression|unterminated|malformed|did not match|failed|not apply|corrupt",
    re.IGNORECASE,
)
_NAMES_A_FILE = re.compile(r"no such file|permission denied|not permitted|directory|did not match", re.IGNORECASE)
_FALLIBLE = frozenset({Kind.RUN, Kind.TEST, Kind.INSTALL, Kind.NETWORK, Kind.OTHER, Kind.VCS, Kind.SEARCH})

_Complaints = list[tuple[str, str]]


def shell_effects(
    start: Callable[[Walk], object], place: Workspace, status: Status, output: str
) -> tuple[list[Effect], str]:
    """The effects of whatever `start` sets going, and the folder that the shell is left in."""
    complaints = _complaints(output)
    walk = Walk(place.trial(), lambda folder: any(who == "cd" and _holds(text, folder) for who, text in complaints))
    try:
        start(walk)
    except Unreadable as error:
        return [not_understood(str(error))], place.folder
    stages = walk.stages
    complaints = _with_scripts_named(complaints, {stage.program for stage in stages})
    if not complaints and status is not Status.FAILED:
        return [effect for stage in stages for effect in (*stage.effects, *stage.redirected)], stages[-1].folder
    stopped, doubtful = _stops(stages, complaints, status is Status.FAILED)
    effects: list[Effect] = []
    folder = place.folder
    for at, stage in enumerate(stages):
        has_failed, has_run = stopped.get(at) is True, stopped.get(at) is not False
        is_blocked = any(_blocks(complaints, effect) for effect in stage.redirected)
        own = [
            effect.undone()
            if not has_run or is_blocked or (has_failed and _failed(stage, effect, complaints, output))
            else effect
            for effect in stage.effects
        ]
        own += [effect if has_run and not is_blocked else effect.undone() for effect in stage.redirected]
        effects += map(Effect.doubted, own) if at in doubtful else own
        if has_run:
            folder = stage.folder
    return effects, folder


def _complaints(output: str) -> _Complaints:
    if len(output) > 2 * _EDGE_OF_OUTPUT:
        output = f"{output[:_EDGE_OF_OUTPUT]}\n{output[-_EDGE_OF_OUTPUT:]}"
    found = []
    for speaker, text in _COMPLAINT.findall(output.replace("<output>", "\n").replace("(eval):cd:", "cd:")):
        if _CANNOT.search(text):
            subject = text.partition(":")[0]
            is_about_program = speaker in _SHELLS and (subject == "cd" or text.endswith("command not found"))
            found.append((subject if is_about_program else "git" if speaker in ("error", "fatal") else speaker, text))
    return found[:_MOST_COMPLAINTS]


def _with_scripts_named(complaints: _Complaints, programs: set[str]) -> _Complaints:
    """The shell words a script that it may not start just as a file that it may not write."""
    named = []
    for speaker, text in complaints:
        subject = text.partition(":")[0]
        is_about_script = speaker in _SHELLS and "/" in subject and base_name(subject).lower() in programs
        named.append((base_name(subject).lower() if is_about_script else speaker, text))
    return named


def _blocks(complaints: _Complaints, redirected: Effect) -> bool:
    """Whether the shell could not open a redirection's file, and so never started the program."""
    return any(speaker in _SHELLS and _mentions(text, redirected) for speaker, text in complaints)


def _holds(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", text) is not None


def _mentions(text: str, effect: Effect) -> bool:
    return any(_holds(text, base_name(path)) for path in (effect.target, effect.source) if path)


def _complained_of(stage: Stage, complaints: _Complaints) -> bool:
    for speaker, text in complaints:
        is_about_files = _NAMES_A_FILE.search(text) and any(effect.is_path for effect in stage.effects)
        if speaker == stage.program and (not is_about_files or any(_mentions(text, e) for e in stage.effects)):
            return True
    return any(_blocks(complaints, effect) for effect in stage.redirected)


def _failed(stage: Stage, effect: Effect, complaints: _Complaints, output: str) -> bool:
    """Whether this effect of a failing command did not happen. A test that fails has still run."""
    if effect in stage.script_lines and (raised := _TRACEBACK.search(output)):
        return stage.script_lines[effect] >= int(raised[1])
    if not (effect.is_change or effect.kind in (Kind.READ, Kind.INSTALL, Kind.SUBMIT)):
        return False
    if effect in stage.script_lines or effect in stage.enclosed:
        # Nothing shows how far the script got, so its effects stay as uncertain as they were.
        named_here = [effect, *(one for one in stage.effects[:1] if one.kind is Kind.RUN)]
        is_refused = any(_mentions(text, one) for _, text in complaints for one in named_here)
        return is_refused or bool(_NEVER_STARTED.search(output))
    # `rm a b` goes on past a missing `a`.
    named = [text for speaker, text in complaints if speaker == stage.program and _NAMES_A_FILE.search(text)]
    return (
        not named
        or stage.program not in ("rm", "sed", "cat", "touch", "chmod")
        or any(_mentions(t, effect) for t in named)
    )


def _stops(stages: list[Stage], complaints: _Complaints, has_failed: bool) -> tuple[dict[int, bool], set[int]]:
    """True for each stage that failed and False for each that never ran; and the stages of which that is unsure."""
    stopped: dict[int, bool] = {}
    doubtful: set[int] = set()
    starts = [at for at, stage in enumerate(stages) if stage.after in (";", "||")]
    for start, end in zip(starts, [*starts[1:], len(stages)], strict=True):
        # A pipeline's status is that of its last command.
        deciding = [at for at in range(start, end) if at + 1 == end or stages[at + 1].after != "|"]
        stopped |= {at: True for at in range(start, end) if _complained_of(stages[at], complaints)}
        failing = next((at for at in deciding if at in stopped), None)
        if end == len(stages) and not has_failed:
            # The line succeeded, so every `&&` in its last list was passed.
            stopped = {at: state for at, state in stopped.items() if at not in deciding}
            continue
        if failing is None and end == len(stages):
            suspects = [at for at in deciding if _is_fallible(stages[at])] or deciding[-1:]
            failing = suspects[-1]
            stopped[failing] = True
            doubtful.update(range(suspects[0] + 1, failing + 1))
        if failing is not None:
            stopped |= dict.fromkeys(range(failing + 1, end), False)
    return stopped, doubtful


def _is_fallible(stage: Stage) -> bool:
    """Whether it can fail without saying so in the way that file commands do."""
    return stage.program in ("test", "[", "false", "exit", "diff", "") or any(
        e.kind in _FALLIBLE for e in stage.effects
    )
