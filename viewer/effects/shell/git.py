"""git: a `vcs` effect for the subcommand, and what it does to files and remotes."""

import re
from dataclasses import replace

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Thing
from viewer.effects.shell.files import apply_patch, copy
from viewer.effects.shell.invocation import Handler, Invocation
from viewer.effects.shell.line import Word

_HERE = Word(".")
_FILE_NAME = re.compile(r"\.[A-Za-z]\w{0,9}$|^\.$|/$|\*")
_REWRITES_FILES = frozenset({"pull", "merge", "rebase", "revert", "cherry-pick", "am"})


def _git(call: Invocation) -> None:
    options = call.options("-C -c --git-dir --work-tree", stops=True)
    subcommand, *rest = options.operands or [Word("help")]
    call.names(Kind.VCS, subcommand.text, subcommand.is_literal)
    inner = replace(call, name=subcommand.text, arguments=rest)
    with call.inside(options.value("-C")):
        if handler := _SUBCOMMANDS.get(subcommand.text):
            handler(inner)
        if subcommand.text in _REWRITES_FILES:
            _changes_unnamed_files(inner)


def _changes_unnamed_files(call: Invocation) -> None:
    call.shell.add(call.place.at(Kind.WRITE, "", manner=Manner.EDIT, note="git does not say here which files"))


def _from_revision(call: Invocation, revision: Word | None, files: list[Word]) -> None:
    is_current = revision is None or revision.text == "HEAD"
    call.touches(Kind.WRITE, files, manner=Manner.RESTORE if is_current else Manner.EDIT)


def _checkout(call: Invocation) -> None:
    texts = [word.text for word in call.arguments]
    options = call.options("-b -B --orphan")
    files = call.arguments[texts.index("--") + 1 :] if "--" in texts else None
    if files is None:
        # Without `--`, only the look of a name tells a file from a branch.
        is_file_first = bool(options.operands) and _names_file(call, options.operands[0])
        files = [] if options.has("-b -B --orphan") else options.operands[0 if is_file_first else 1 :]
    revisions = options.operands[: len(options.operands) - len(files)]
    _from_revision(call, next(iter(revisions), None), files)


def _names_file(call: Invocation, word: Word) -> bool:
    return bool(_FILE_NAME.search(word.text)) or call.place.target(word.text) in call.place.texts


def _restore(call: Invocation) -> None:
    options = call.options("-s --source")
    if options.has("-W --worktree") or not options.has("-S --staged"):
        _from_revision(call, options.value("-s --source"), options.operands)


def _whole_tree(call: Invocation, manner: Manner) -> None:
    is_in_root = not paths.is_outside(call.place.target("."))
    call.touches(Kind.WRITE, [Word(call.place.root or ".") if is_in_root else _HERE], Thing.FOLDER, manner)


def _reset(call: Invocation) -> None:
    options = call.options()
    if options.has("--hard"):
        _whole_tree(call, Manner.RESTORE)
        if any(word.text != "HEAD" for word in options.operands):
            _changes_unnamed_files(call)


def _stash(call: Invocation) -> None:
    verb, *files = call.options("-m --message").operands or [Word("push")]
    if verb.text == "push" and files:
        call.touches(Kind.WRITE, files, manner=Manner.STASH)
    elif verb.text in ("push", "save", "pop", "apply"):
        _whole_tree(call, Manner.STASH if verb.text in ("push", "save") else Manner.UNSTASH)


def _clean(call: Invocation) -> None:
    options = call.options("-e --exclude")
    if not options.has("-n --dry-run"):
        folders = [word._replace(is_literal=False) for word in options.operands or [_HERE]]
        call.touches(Kind.DELETE, folders, Thing.FOLDER, Manner.UNTRACKED, note="only what git does not track")


def _remove(call: Invocation) -> None:
    options = call.options()
    if not options.has("--cached -n --dry-run"):
        call.touches(Kind.DELETE, options.operands, Thing.FOLDER if options.has("-r") else Thing.FILE)


def _apply(call: Invocation) -> None:
    options = call.options("-p --directory --exclude --include")
    call.touches(Kind.READ, options.operands)
    if not options.has("--check --stat --numstat --summary --cached"):
        for text in [call.text_of(file) for file in options.operands] or [call.input_text]:
            apply_patch(call, text, options.value("-p"), options.has("-R --reverse"))


def _grep(call: Invocation) -> None:
    options = call.options("-e -A -B -C")
    call.touches(Kind.SEARCH, options.operands[0 if options.has("-e") else 1 :] or [_HERE])


def _remote(call: Invocation) -> None:
    options = call.options("-b -o --branch --depth --origin")
    remote, *rest = options.operands or [Word("origin")]
    sends = call.name == "push" and not options.has("-n --dry-run")
    if paths.is_remote(remote.text):
        call.reaches(remote, sends)
    elif call.name != "clone":
        note = "the remote's host is not in the call"
        call.shell.add(Effect(Kind.NETWORK, remote.text, False, manner=Manner.SEND if sends else None, note=note))
    if call.name == "clone":
        folder = rest[:1] or [remote._replace(text=paths.base_name(remote.text).removesuffix(".git"))]
        call.touches(Kind.WRITE, folder, Thing.FOLDER, Manner.WHOLE)


def _other_system(call: Invocation) -> None:
    call.names(Kind.VCS, next((word.text for word in call.options().operands), call.name))


_SUBCOMMANDS: dict[str, Handler] = {
    "checkout": _checkout,
    "restore": _restore,
    "reset": _reset,
    "stash": _stash,
    "clean": _clean,
    "rm": _remove,
    "mv": copy,
    "apply": _apply,
    "grep": _grep,
    **dict.fromkeys(("clone", "fetch", "pull", "push", "ls-remote"), _remote),
}
HANDLERS: dict[str, Handler] = {"git": _git, "hg": _other_system, "svn": _other_system, "jj": _other_system}
