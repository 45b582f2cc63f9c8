"""Package managers, test runners, formatters and build tools."""

import re
from functools import partial

from viewer.effects.effect import Effect, Kind, Manner, Thing
from viewer.effects.shell.invocation import Handler, Invocation, each, split_options
from viewer.effects.shell.line import Word

UNKNOWN_INSIDE = "its inside is not known"
_INSTALL_VALUED = (
    "-r -c -i -t -f -n -p -C --requirement --constraint --index-url --extra-index-url --target --find-links --name "
    "--prefix --python --registry --filter --group --extra --channel --dir --cwd"
)
_TEST_VALUED = (
    "-k -m -p -n -o -c -W -e -t -s --tb --maxfail --settings --parallel --verbosity --rootdir --durations --config "
    "--deselect --ignore --timeout --cov --reporter -run"
)
_PYTEST_VALUED = _TEST_VALUED.replace(" -s ", " ")
_INSTALLING = frozenset(
    {"install", "i", "add", "ci", "sync", "update", "upgrade", "get", "require", "download", "lock", "tidy"}
    | {"uninstall", "remove", "rm", "purge", "reinstall"}
)
_LISTING = frozenset({"list", "ls", "show", "freeze", "info", "view", "search", "outdated", "why", "policy", "check"})
_RUNNING = frozenset({"run", "exec", "dlx", "x"})
_RUNS_ANY_COMMAND = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "conda", "mamba", "micromamba", "pipx"})
_VERSION = re.compile(r"(?<=\w)(?:\[|[=<>!~]=?|@).*")
_TEST_TASK = re.compile(r"(?:^|[:_-])(?:tests?|e2e|spec)(?:$|[:_-])")


def tests(call: Invocation) -> None:
    options = call.options(_PYTEST_VALUED if "pytest" in call.name else _TEST_VALUED)
    chosen = [word for word in options.operands if word.text not in ("run", "test") and not word.text.isdigit()]
    for word in chosen:
        path = word.text.partition("::")[0]
        if "/" in path or path.endswith((".py", ".js", ".ts")):
            call.touches(Kind.TEST, [word._replace(text=path)])
        else:
            call.names(Kind.TEST, path, word.is_literal)
    if not chosen:
        call.names(Kind.TEST, call.name)


def _packages(call: Invocation) -> None:
    leading = call.options(_INSTALL_VALUED, stops=True)
    verb, *rest = leading.operands or [Word("install" if call.name == "yarn" and not leading.given else "list")]
    options = split_options(rest, _INSTALL_VALUED)
    if verb.text in ("pip", "tool", "mod", "workspace") and rest:
        _packages(Invocation(call.shell, call.name, rest, call.given))
    elif verb.text in _INSTALLING:
        for index in options.values("-i --index-url --extra-index-url --registry"):
            call.reaches(index)
        wanted = options.operands + options.values("-r --requirement")
        note = "removes it" if verb.text in ("uninstall", "remove", "rm", "purge") else ""
        for word in wanted or [Word("dependencies")]:
            name = word.text if "://" in word.text else _VERSION.sub("", word.text[:200])
            call.names(Kind.INSTALL, name, word.is_literal, note)
            if "://" in word.text:
                call.reaches(word)
    elif verb.text in _LISTING:
        call.names(Kind.SEARCH, "packages")
    elif verb.text == "publish":
        call.shell.add(Effect(Kind.NETWORK, call.name, False, manner=Manner.SEND, note="its settings choose the host"))
    elif verb.text in _RUNNING and (verb.text != "run" or call.name in _RUNS_ANY_COMMAND):
        with call.inside(leading.value("-C --dir --cwd")):
            runs_package(Invocation(call.shell, call.name, rest, call.given))
    else:
        _task(call, [word.text for word in ([] if verb.text == "run" else [verb]) + options.operands])


def runs_package(call: Invocation) -> None:
    words = call.options("-p -n --package --with --python --from --name --project --extra --group", stops=True).operands
    if words:
        call.shell.call([words[0]._replace(text=_VERSION.sub("", words[0].text[:200])), *words[1:]], call.given, True)


def _task(call: Invocation, tasks: list[str]) -> None:
    name = " ".join([call.name, *tasks[:1]])
    if tasks and (_TEST_TASK.search(tasks[0]) or tasks[0] in ("t", "nextest", "vitest", "jest")):
        call.names(Kind.TEST, name)
    else:
        call.names(Kind.RUN, name, note=UNKNOWN_INSIDE)


def _build(call: Invocation) -> None:
    tasks = [word.text for word in call.options("-C -f -j -p").operands if "=" not in word.text]
    _task(call, sorted(tasks, key=lambda task: not _TEST_TASK.search(task)))


def _formatter(writing: str | None, call: Invocation) -> None:
    """`writing` lists the words that make it change files; None where it does so unless it is told to check."""
    options = call.options("-l -c --config --line-length --select --ext --profile")
    words = {*options.given, *(word.text for word in options.operands)}
    call.names(Kind.RUN, call.name)
    if words.isdisjoint(("--check", "--diff", "--check-only", "--version")) and (
        writing is None or not words.isdisjoint(writing.split())
    ):
        files = [word for word in options.operands if word.text not in ("check", "format")] or [Word(".")]
        for file in files:
            of = Thing.FILE if re.search(r"\.\w+$", file.text) else Thing.FOLDER
            call.touches(Kind.WRITE, [Word(file.text, False)], of, Manner.EDIT, note="only if it found something")


def _compiler(call: Invocation) -> None:
    call.names(Kind.RUN, call.name)
    call.touches(Kind.WRITE, call.options("-o").values("-o"), manner=Manner.WHOLE)


def runs(call: Invocation) -> None:
    call.names(Kind.RUN, call.name, note=UNKNOWN_INSIDE)


def _looks(subject: str, call: Invocation) -> None:
    call.names(Kind.SEARCH, subject)


def _stops_process(call: Invocation) -> None:
    targets = [word.text for word in call.options("-s").operands]
    call.names(Kind.RUN, " ".join([call.name, *targets]), note="it signals a process")


HANDLERS: dict[str, Handler] = {
    **each("pytest py.test unittest nosetests nose2 tox nox jest vitest mocha rspec phpunit ctest bats ava", tests),
    **each(
        "pip uv poetry pipenv pdm hatch pipx conda mamba micromamba npm pnpm yarn bun cargo go gem bundle composer "
        "apt apt-get apt-cache yum dnf apk brew dotnet winget choco mise pixi",
        _packages,
    ),
    **each("npx uvx bunx pnpx", runs_package),
    **each("make gmake just task nx turbo rake mvn mvnw gradle gradlew sbt bazel mix swift playwright cypress", _build),
    **each("black isort rustfmt", partial(_formatter, None)),
    **each(
        "ruff prettier eslint gofmt goimports autopep8 clang-format biome",
        partial(_formatter, "format --fix --write -w -i --in-place"),
    ),
    **each("gcc g++ cc c++ clang clang++ rustc gfortran", _compiler),
    **each(
        "tsc mypy pyright flake8 pylint pyflakes pycodestyle shellcheck golangci-lint cmake ninja meson javac java "
        "sphinx-build sphinx-quickstart sphinx-apidoc mkdocs pdflatex xelatex latexmk dot next vite webpack uvicorn "
        "gunicorn flask jupyter cython virtualenv pre-commit xcodebuild msbuild openssl ffmpeg pandoc",
        runs,
    ),
    **each("which whereis type locate", partial(_looks, "programs")),
    **each("ps pgrep top lsof netstat ss jobs", partial(_looks, "processes")),
    **each("uname whoami id hostname df free nproc uptime locale lscpu nvidia-smi dpkg", partial(_looks, "system")),
    "printenv": partial(_looks, "environment"),
    **each("kill pkill killall", _stops_process),
}
