"""Programs that start something else: wrappers, shells and interpreters."""

import re
from dataclasses import replace
from functools import partial

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Thing, not_understood
from viewer.effects.scripts import deeds_of
from viewer.effects.shell.files import filled
from viewer.effects.shell.invocation import Handler, Invocation, Shell, Stream, each, split_options
from viewer.effects.shell.line import Word
from viewer.effects.shell.toolchains import UNKNOWN_INSIDE, tests

INLINE = "inline script"
_ASSIGNMENT = re.compile(r"\w+=")
_TEST_RUNNER = re.compile(r"(?:^|/)(?:run_?tests?\.(?:py|sh)|bin/(?:doc)?test|tests?\.sh)$")
_PROJECT_MANAGER = re.compile(r"(?:^|/)(?:manage\.py|setup\.py|django(?:-admin)?)$")
_PERL_IN_PLACE = re.compile(r"-[0-9lnpaw]*i.*")
# Options that take a value, and how many operands come before the command.
_WRAPPERS = {
    "sudo doas": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "timeout gtimeout": ("-s -k --signal --kill-after", 1),
    "nice ionice stdbuf watch time strace ltrace": ("-n -c -o -e -i -f --adjustment --interval", 0),
    "nohup exec builtin setsid busybox unbuffer caffeinate": ("", 0),
    "xvfb-run": ("-s -n", 0),
    "flock taskset": ("-w", 1),
}


def _wrapper(valued: str, skipped: int, call: Invocation) -> Stream | None:
    options = call.options(valued, stops=True)
    words = options.operands[skipped:]
    while words and _ASSIGNMENT.match(words[0].text):
        words = words[1:]
    if not words and call.name == "env":
        call.names(Kind.SEARCH, "environment")
    with call.inside(options.value("-C --chdir" if call.name == "env" else "-D --chdir")):
        return call.shell.call(words, call.given)


def _command(call: Invocation) -> Stream | None:
    if call.options(stops=True).has("-v -V"):
        call.names(Kind.SEARCH, "programs")
        return None
    return _wrapper("", 0, call)


def _xargs(call: Invocation) -> None:
    options = call.options("-I -n -P -d -L -s -a -E --max-args --max-procs --delimiter", stops=True)
    names = (call.given.names if call.given else None) or Word("$(xargs)", False)
    if not options.operands:
        return
    if placeholder := options.value("-I") or (Word("{}") if options.has("-i") else None):
        call.shell.call([filled(word, placeholder.text or "{}", names) for word in options.operands], None)
    else:
        call.shell.call([*options.operands, names], None)


def _evaluate(call: Invocation) -> None:
    is_literal = all(word.is_literal for word in call.arguments)
    call.shell.follow(" ".join(word.text for word in call.arguments), is_certain=is_literal, is_sourced=True)


def _shell(call: Invocation) -> None:
    options = call.options("-o -O --rcfile" + (" -c" if call.name == "su" else ""), stops=call.name != "su")
    line = options.value("-c") or next(iter(options.operands), None)
    if options.has("--version") or (options.has("-n") and call.name != "su"):
        call.touches(Kind.READ, options.operands[:1])
    elif options.has("-c") and line:
        call.shell.follow(line.text)
    elif line and not options.has("-s") and line.text != "-" and call.name != "su":
        run_script(replace(call, arguments=options.operands[1:]), line, "sh")
    elif call.input_text is not None:
        call.shell.follow(call.input_text)
    else:
        call.names(Kind.RUN, call.name, note="the commands given to it were not recorded")


def _source(call: Invocation) -> None:
    for file in call.arguments[:1]:
        if (text := call.text_of(file)) is not None:
            call.shell.follow(text, is_certain=False, is_sourced=True)
        call.touches(Kind.READ, [file])


def _windows_shell(call: Invocation) -> None:
    texts = [word.text for word in call.arguments]
    start = next((at for at, text in enumerate(texts) if text.lower() in ("-c", "-command", "/c", "-file")), None)
    if start is None or not texts[start + 1 :]:
        call.shell.add(not_understood("only plain PowerShell and cmd lines are followed", call.name))
    elif texts[start].lower() == "-file":
        call.touches(Kind.RUN, [call.arguments[start + 1]], note=UNKNOWN_INSIDE)
    else:
        call.shell.follow(" ".join(texts[start + 1 :]), is_windows=True)


def run_script(call: Invocation, script: Word, language: str | None = None) -> None:
    """`call` holds the script's own arguments."""
    verb = next((word.text for word in call.arguments), "")
    is_manager = _PROJECT_MANAGER.search(script.text)
    if _TEST_RUNNER.search(script.text) or (is_manager and verb == "test"):
        tests(replace(call, name=paths.base_name(script.text)))
    elif is_manager and verb in ("install", "develop"):
        call.names(Kind.INSTALL, ".")
    else:
        # A script that was touched up in a way that is not known most likely still names the same files.
        text = call.text_of(script) or call.place.earlier_texts.get(call.place.target(script.text))
        first_line = (text or "").partition("\n")[0]
        if language is None and text is not None:
            is_python = script.text.endswith(".py") or (first_line.startswith("#!") and "python" in first_line)
            is_shell = not first_line.startswith("#!") or first_line.rstrip().endswith("sh")
            language = "python" if is_python else "sh" if is_shell else None
        ran = call.place.at(Kind.RUN, script.text, script.is_literal)
        follow_script(call.shell, ran, text, language)


def follow_script(shell: Shell, ran: Effect, text: str | None, language: str | None) -> None:
    deeds = deeds_of(text) if text is not None and language == "python" else None
    is_followed = deeds is not None or (text is not None and language == "sh")
    shell.add(ran if is_followed else ran._replace(note=UNKNOWN_INSIDE))
    if text is not None and language == "sh":
        shell.follow(text, is_certain=False)
    place = shell.place
    for deed in deeds or ():
        if deed.kind is Kind.RUN:
            before, place.folder = place.folder, paths.joined(place.folder, deed.source or ".")
            shell.follow(deed.target, is_certain=False)
            place.folder = before
        elif deed.of is Thing.HOST:
            shell.add(Effect(deed.kind, deed.target, False, deed.of, deed.manner))
        else:
            note = "" if deed.target else "the script works the path out"
            effect = place.at(deed.kind, deed.target, False, deed.of, deed.manner, note=note)
            shell.add(effect._replace(source=deed.source and place.target(deed.source)), deed.line)


def _python(call: Invocation) -> None:
    texts = [word.text for word in call.arguments]
    # All that follows `-c TEXT` or `-m MODULE` belongs to the program.
    end = next((at + 2 for at, text in enumerate(texts) if re.fullmatch("-[BuIEsOq]*[cm]", text)), len(texts))
    options = split_options(call.arguments[:end], "-c -m -W -X", stops=True)
    rest = options.operands + call.arguments[end:]
    if code := options.value("-c"):
        follow_script(call.shell, Effect(Kind.RUN, INLINE), code.text, "python")
    elif module := options.value("-m"):
        _module(replace(call, arguments=rest), module)
    elif rest and rest[0].text != "-":
        run_script(replace(call, arguments=rest[1:]), rest[0], "python")
    elif options.has("-V --version"):
        call.names(Kind.SEARCH, "programs")
    else:
        follow_script(call.shell, Effect(Kind.RUN, INLINE), call.input_text, "python")


def _module(call: Invocation, module: Word) -> None:
    if module.text == "django" and any(word.text == "test" for word in call.arguments[:1]):
        tests(replace(call, name="django"))
    elif module.text in ("py_compile", "json.tool"):
        call.touches(Kind.READ, call.options().operands[:1])
    else:
        call.shell.call([module, *call.arguments], call.given, True)


def _coverage(call: Invocation) -> None:
    if any(word.text == "run" for word in call.arguments[:1]):
        _python(replace(call, arguments=call.arguments[1:]))
    else:
        call.names(Kind.RUN, call.name)


def _interpreter(call: Invocation) -> None:
    in_place = [word for word in call.arguments if call.name in ("perl", "ruby") and _PERL_IN_PLACE.match(word.text)]
    valued = "-e -E -r --eval" + (" -p" if call.name == "node" else "")
    options = split_options([word for word in call.arguments if word not in in_place], valued, stops=True)
    code = options.value(valued.replace(" -r", ""))
    if in_place:
        # `-pie` is `-i` with the suffix "e"; the program then comes as the first operand all the same.
        files = options.operands if code else options.operands[1:]
        call.touches(Kind.WRITE, files, manner=Manner.EDIT, note=f"{call.name} {code.text if code else ''}")
    elif options.has("-v --version") and not options.operands:
        call.names(Kind.SEARCH, "programs")
    elif options.has("--test") or any(word.text == "test" for word in options.operands[:1]):
        tests(call)
    elif code or not options.operands:
        call.names(Kind.RUN, INLINE, note=UNKNOWN_INSIDE)
    else:
        call.touches(Kind.RUN, options.operands[:1], note=UNKNOWN_INSIDE)


HANDLERS: dict[str, Handler] = {
    **{name: partial(_wrapper, *shape) for names, shape in _WRAPPERS.items() for name in names.split()},
    "env": partial(_wrapper, "-u -C --unset --chdir", 0),
    "command": _command,
    "xargs": _xargs,
    "eval": _evaluate,
    "coverage": _coverage,
    **each("sh bash zsh dash ksh ash su", _shell),
    **each("source .", _source),
    **each("powershell pwsh cmd", _windows_shell),
    **each("python py pypy ipython", _python),
    **each("node deno tsx ts-node ruby perl php lua rscript julia", _interpreter),
}
