"""What a recorded Python script opens, writes, removes, runs and fetches, read with `ast` and never run.

Only text that the script spells out is followed: constants, names bound to them, and paths joined from them.
"""

import ast
import posixpath
import re
import shlex
import warnings
from functools import lru_cache
from typing import NamedTuple

from viewer.effects import paths
from viewer.effects.effect import Kind, Manner, Thing

_LONGEST = 200_000
_MOST_VISITS = 200_000
_MOST_VALUES = 20
_LONGEST_VALUE = 4096
# Parsing is most of the cost, and most scripts only compute and print.
_MAY_ACT = re.compile(
    r"open\b|_text\b|_bytes\b|remove|unlink|rmtree|rmdir|mkdir|makedirs|touch|rename|os\.replace|shutil|subprocess"
    r"|system|requests|httpx|urllib|fileinput|to_csv|savefig"
)
_SAME_PATH = frozenset(
    {"Path", "PurePath", "str", "abspath", "realpath", "normpath", "expanduser", "fspath", "Request"}
)
_SAME_RECEIVER = frozenset({"resolve", "absolute", "expanduser", "as_posix"})
_SUBPROCESS = frozenset({"run", "call", "check_call", "check_output", "Popen", "getoutput"})
_HTTP = {"get": None, "head": None, "delete": None, "post": Manner.SEND, "put": Manner.SEND, "patch": Manner.SEND}


class Deed(NamedTuple):
    """`RUN` names a command line. A path is as the script spells it, or empty where it is worked out."""

    kind: Kind
    target: str
    of: Thing = Thing.FILE
    manner: Manner | None = None
    source: str = ""
    # Where the top-level statement that led to it ends.
    line: int = 0


_Shape = tuple[Kind, Thing, Manner | None]
_REMOVES: _Shape = Kind.DELETE, Thing.FILE, None
_REMOVES_FOLDER: _Shape = Kind.DELETE, Thing.FOLDER, None
_MAKES_FOLDER: _Shape = Kind.WRITE, Thing.FOLDER, Manner.TOUCH
_WRITES: _Shape = Kind.WRITE, Thing.FILE, Manner.WHOLE
_READS: _Shape = Kind.READ, Thing.FILE, None
_FUNCTIONS = {
    **dict.fromkeys(("os.remove", "os.unlink"), _REMOVES),
    **dict.fromkeys(("os.rmdir", "os.removedirs", "shutil.rmtree"), _REMOVES_FOLDER),
    **dict.fromkeys(("os.mkdir", "os.makedirs"), _MAKES_FOLDER),
}
_PATH_METHODS = {
    **dict.fromkeys(("write_text", "write_bytes"), _WRITES),
    **dict.fromkeys(("read_text", "read_bytes"), _READS),
    "unlink": _REMOVES,
    "rmdir": _REMOVES_FOLDER,
    "mkdir": _MAKES_FOLDER,
    "touch": (Kind.WRITE, Thing.FILE, Manner.TOUCH),
}
_COPIES = frozenset({"shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.copytree"})
_MOVES = frozenset({"shutil.move", "os.rename", "os.replace"})


class _TooMuch(Exception):
    pass


@lru_cache(maxsize=512)
def deeds_of(script: str) -> tuple[Deed, ...] | None:
    """None where the script cannot be read."""
    if len(script) > _LONGEST:
        return None
    if not _MAY_ACT.search(script):
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(script)
        return _Script().read(module)
    except (SyntaxError, ValueError, RecursionError, MemoryError, _TooMuch):
        return None


class _Script:
    def __init__(self) -> None:
        self._deeds: list[Deed] = []
        # Every text that a name may hold; none where it is not known.
        self._values: dict[str, list[str]] = {}
        self._imported: dict[str, str] = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._entered: set[str] = set()
        self._inside: list[str] = []
        self._folder = ""
        self._visits = 0

    def read(self, module: ast.Module) -> tuple[Deed, ...]:
        for statement in module.body:
            done = len(self._deeds)
            self._visit(statement)
            self._deeds[done:] = [deed._replace(line=statement.end_lineno or 0) for deed in self._deeds[done:]]
        # A framework may call what the script itself does not.
        for name in [name for name in self._functions if name not in self._entered]:
            self._enter(name, None)
        return tuple(dict.fromkeys(reversed(self._deeds)))[::-1]

    def _visit(self, node: ast.AST) -> None:
        self._visits += 1
        if self._visits > _MOST_VISITS:
            raise _TooMuch
        match node:
            case ast.Constant() | ast.Name():
                return
            case ast.FunctionDef():
                self._functions[node.name] = node
                return
            case ast.Import() | ast.ImportFrom():
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self._imported |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
            case ast.For(target=target, iter=items):
                self._bind(target, self._items(items))
            case ast.withitem(optional_vars=ast.Name() as target):
                self._bind(target, [])
        for child in ast.iter_child_nodes(node):
            self._visit(child)
        match node:
            case ast.Call():
                self._call(node)
            case ast.Assign():
                for target in node.targets:
                    self._bind(target, self._items(node.value))
            case ast.AnnAssign(value=ast.expr() as value):
                self._bind(node.target, self._items(value))
            case ast.AugAssign():
                self._bind(node.target, [])

    def _bind(self, target: ast.expr, values: list[str]) -> None:
        if isinstance(target, ast.Name):
            self._values[target.id] = values
        for inner in target.elts if isinstance(target, ast.Tuple) else ():
            self._bind(inner, [])

    def _items(self, node: ast.expr) -> list[str]:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return [text for item in node.elts[:_MOST_VALUES] for text in self._texts(item)][:_MOST_VALUES]
        return self._texts(node)

    def _texts(self, node: ast.expr | None) -> list[str]:
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.Name():
                return self._values.get(node.id, [])
            case ast.FormattedValue():
                return self._texts(node.value)
            case ast.JoinedStr():
                return self._joined(node.values, "")
            case ast.BinOp(op=ast.Add() | ast.Div()):
                return self._joined([node.left, node.right], "/" if isinstance(node.op, ast.Div) else "")
            case ast.Call(func=ast.Attribute(attr=name, value=receiver), args=[]) if name in _SAME_RECEIVER:
                return self._texts(receiver)
            case ast.Call():
                name = self._name(node.func)
                is_path = name == "os.path.join" or name.rpartition(".")[2] in _SAME_PATH
                return self._joined(node.args, "/") if is_path else []
        return []

    def _joined(self, nodes: list[ast.expr], between: str) -> list[str]:
        texts = self._texts(nodes[0]) if nodes else []
        for node in nodes[1:]:
            ends = self._texts(node)
            texts = [posixpath.join(a, b) if between else a + b for a in texts for b in ends][:_MOST_VALUES]
            texts = [text for text in texts if len(text) <= _LONGEST_VALUE]
        return texts

    def _name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._name(node.value)}.{node.attr}"
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def _paths(self, node: ast.expr | None) -> list[str]:
        found = (paths.joined(self._folder, text) for text in self._texts(node) if text and "\n" not in text)
        return ["" if path.startswith(paths.ELSEWHERE) else path for path in found] or [""]

    def _add(self, shape: _Shape, node: ast.expr | None) -> None:
        kind, of, manner = shape
        self._deeds += [Deed(kind, path, of, manner) for path in self._paths(node) if not paths.is_device(path)]

    def _call(self, call: ast.Call) -> None:
        name = self._name(call.func)
        module, _, method = name.rpartition(".")
        first = _argument(call, 0, "file", "path", "url", "args", "src")
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        if name in ("open", "io.open", "codecs.open", "gzip.open"):
            self._open(first, _argument(call, 1, "mode"))
        elif name in _FUNCTIONS:
            self._add(_FUNCTIONS[name], first)
        elif name in _COPIES or name in _MOVES:
            self._copy(first, _argument(call, 1, "dst"), is_move=name in _MOVES)
        elif name == "os.chdir":
            self._folder = self._paths(first)[0] or paths.ELSEWHERE
        elif name in ("os.system", "os.popen") or (module == "subprocess" and method in _SUBPROCESS):
            self._run(first, is_elsewhere=_argument(call, 99, "cwd") is not None)
        elif (module in ("requests", "httpx") and method in _HTTP) or method in ("urlopen", "urlretrieve"):
            hosts = [paths.host_of(url) or "" for url in self._texts(first)] or [""]
            self._deeds += [Deed(Kind.NETWORK, host, Thing.HOST, _HTTP.get(method)) for host in hosts]
        elif name in self._functions:
            self._enter(name, call)
        elif receiver is not None:
            self._method(call, method, receiver)

    def _method(self, call: ast.Call, method: str, receiver: ast.expr) -> None:
        if method in _PATH_METHODS:
            self._add(_PATH_METHODS[method], receiver)
        elif method == "open" and self._texts(receiver):
            self._open(receiver, _argument(call, 0, "mode"))
        elif method in ("to_csv", "savefig") and call.args and self._texts(call.args[0]):
            self._add(_WRITES, call.args[0])
        elif self._name(receiver) == "fileinput" and _argument(call, 1, "inplace"):
            self._add((Kind.WRITE, Thing.FILE, Manner.EDIT), _argument(call, 0, "files"))

    def _open(self, path: ast.expr | None, mode: ast.expr | None) -> None:
        letters = "".join(self._texts(mode))
        manners = (("w", Manner.WHOLE), ("x", Manner.WHOLE), ("a", Manner.APPEND), ("+", Manner.EDIT))
        manner = next((manner for letter, manner in manners if letter in letters), None)
        self._add((Kind.WRITE, Thing.FILE, manner) if manner else _READS, path)

    def _copy(self, source: ast.expr | None, destination: ast.expr | None, is_move: bool) -> None:
        self._deeds.append(
            Deed(Kind.WRITE, self._paths(destination)[0], Thing.FILE, Manner.COPY, self._paths(source)[0])
        )
        if is_move:
            self._add(_REMOVES, source)

    def _run(self, command: ast.expr | None, is_elsewhere: bool) -> None:
        if isinstance(command, ast.List | ast.Tuple):
            words = [next(iter(self._texts(word)), None) for word in command.elts]
            lines = [" ".join("$_" if word is None else shlex.quote(word) for word in words)]
        else:
            lines = self._texts(command)[:1] if isinstance(command, ast.Constant | ast.JoinedStr) else []
        folder = paths.ELSEWHERE if is_elsewhere else self._folder
        self._deeds += [Deed(Kind.RUN, line, source=folder) for line in lines if not line.startswith("$_")]

    def _enter(self, name: str, call: ast.Call | None) -> None:
        if name in self._inside:
            return
        function, outer = self._functions[name], self._values
        given = {
            parameter.arg: self._texts(_argument(call, at, parameter.arg)) if call else []
            for at, parameter in enumerate(function.args.args)
        }
        self._values = outer | given
        self._entered.add(name)
        self._inside.append(name)
        for statement in function.body:
            self._visit(statement)
        self._inside.pop()
        self._values = outer


def _argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)
