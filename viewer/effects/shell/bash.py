"""Parses a POSIX shell line with tree-sitter-bash. Lists and pipelines come out flat, in the order they were typed."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from viewer.effects.shell.line import Command, Group, Line, Link, Redirect, Unreadable, Word

LONGEST = 500_000
_DEEPEST = 60
_MOST_NODES = 20_000
_MOST_DOCUMENTS = 100
_MOST_READS = 3000
# The parser reports its progress every hundred operations.
_MOST_REPORTS = 120
_CHUNK = 2048

_JOINERS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", ";": ";", "&": ";"}
_FLAT = frozenset({"program", "list", "pipeline", "negated_command"})
_BRANCHING = frozenset(
    {"if_statement", "case_statement", "while_statement", "for_statement", "c_style_for_statement"}
    | {"elif_clause", "else_clause", "case_item", "do_group"}
)
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_OPENING = re.compile(rb"""(?<!<)<<(-?)[ \t]*['"\\]?([A-Za-z_][\w.-]{0,60})""")
_GLOB = re.compile(r"(?<!\\)(?:[*?]|\[.{1,40}\]|\{[^{}]{0,200}(?:,|\.\.)[^{}]{0,200}\})")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\(?:([$`"\\])|\n)')
_DRIVE_PATH = re.compile(r"[A-Za-z]:\\")
_C_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_NOT_VALID = "it is not valid shell syntax"


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def with_c_escapes(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _C_ESCAPES.get(escape[1], escape[0]), text)


@lru_cache(maxsize=4096)
def parse_bash(text: str) -> Line:
    if len(text) > LONGEST:
        raise Unreadable(f"it is longer than {LONGEST:,} characters")
    source = text.encode("utf-8", "replace") + b"\n"
    return tuple(_Converter(source).links(_tree(_without_false_ends(source)), ";", 0))


class _Budget:
    """Some inputs take the parser time by the square of their length: it looks ahead to the end at every word, or
    recovers from one error after another. Counting its reads and reports keeps the limit the same on any machine."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._reads_left = _MOST_READS
        self._reports_left = _MOST_REPORTS

    @property
    def is_spent(self) -> bool:
        return self._reads_left < 0 or self._reports_left < 0

    def read(self, at: int, _: object) -> bytes:
        self._reads_left -= 1
        return b"" if self.is_spent else self._source[at : at + _CHUNK]

    def should_stop(self, _: int, has_error: bool) -> bool:
        self._reports_left -= 1
        return has_error or self.is_spent


def _tree(source: bytes) -> Node:
    parser, budget = Parser(_language()), _Budget(source)
    try:
        is_short = len(source) < _CHUNK
        tree = parser.parse(source) if is_short else parser.parse(budget.read, progress_callback=budget.should_stop)
    except ValueError:
        tree = None
    if budget.is_spent:
        raise Unreadable("it is too intricate to follow")
    if tree is None or tree.root_node.has_error:
        raise Unreadable(_NOT_VALID)
    return tree.root_node


def _without_false_ends(source: bytes) -> bytes:
    """The grammar ends a here-document at any line that starts with its delimiter, and would take the rest of the
    text for commands. Such lines are disguised from it, keeping every offset."""
    at = 0
    for _ in range(_MOST_DOCUMENTS):
        opening = _OPENING.search(source, at)
        if opening is None:
            return source
        at, body, delimiter = opening.end(), source.index(b"\n", opening.end()), re.escape(opening[2])
        last_line = re.compile(rb"\n" + (rb"\t*" if opening[1] else b"") + delimiter + rb"\r?[\n)]")
        if end := last_line.search(source, body):
            disguise = (b"_" if opening[2].startswith(b"Z") else b"Z") * len(opening[2])
            text = re.sub(rb"(\n[ \t]*)" + delimiter, rb"\1" + disguise, source[body : end.start()])
            source, at = source[:body] + text + source[end.start() :], end.start()
    raise Unreadable("it has too many here-documents")


class _Converter:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._nodes = 0

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def _children(self, node: Node, depth: int) -> list[Node]:
        self._nodes += node.child_count
        if depth > _DEEPEST:
            raise Unreadable("it is nested too deeply")
        if self._nodes > _MOST_NODES:
            raise Unreadable("it has too many words")
        return node.children

    def links(self, node: Node, after: str, depth: int) -> list[Link]:
        kind = node.type
        if kind == "command":
            return self._command(node, after, depth)
        if kind in _FLAT:
            return self._sequence(self._flattened(node, depth), after, depth)
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            links = self.links(body, after, depth + 1) if body else [Link(after, Command(()))]
            return self._redirected(links, [child for child in node.children if child.type in _REDIRECTS], depth)
        if kind == "function_definition":
            name, *_, last = node.named_children
            body = node.child_by_field_name("body") or last
            return [Link(after, Group(tuple(self.links(body, ";", depth + 1)), defines=self._text(name)))]
        if kind in _BRANCHING or kind in ("subshell", "compound_statement"):
            line = tuple(self._sequence(self._children(node, depth), ";", depth))
            return [Link(after, Group(line, (), kind == "subshell", kind in _BRANCHING))]
        return [] if kind == "comment" else [Link(after, Command((), evaluated=(self._word(node, depth),)))]

    def _flattened(self, node: Node, depth: int) -> list[Node]:
        """A long `a && b && …` nests to the left, and must not count as deep."""
        children, tails = self._children(node, depth), []
        while children and children[0].type == "list":
            tails.append(children[1:])
            children = self._children(children[0], depth)
        return children + [child for tail in reversed(tails) for child in tail]

    def _sequence(self, nodes: list[Node], after: str, depth: int) -> list[Link]:
        links: list[Link] = []
        for node in nodes:
            if not node.is_named:
                after = _JOINERS.get(node.type, after)
            elif found := self.links(node, after, depth + 1):
                links += found
                after = ";"
        return links

    def _command(self, node: Node, after: str, depth: int) -> list[Link]:
        words: list[Word] = []
        evaluated, redirects = [], []
        for child in self._children(node, depth):
            if child.type in _REDIRECTS:
                redirects.append(child)
            elif child.type == "variable_assignment" and not words:
                evaluated.append(self._word(child, depth))
            elif child.type == "subshell":
                raise Unreadable(_NOT_VALID)
            else:
                words.append(self._word(child.children[0] if child.type == "command_name" else child, depth))
        return self._redirected([Link(after, Command(tuple(words), (), tuple(evaluated)))], redirects, depth)

    def _redirected(self, links: list[Link], nodes: list[Node], depth: int) -> list[Link]:
        """The grammar hangs a redirection on a whole list, and the rest of the line inside a here-document."""
        if not nodes:
            return links
        redirects: list[Redirect] = []
        words: list[Word] = []
        following: list[Link] = []
        for node in nodes:
            following += self._redirect(node, redirects, words, depth + 1)
        after, item = links[-1]
        if isinstance(item, Command):
            item = item._replace(words=(*item.words, *words), redirects=(*item.redirects, *redirects))
        else:
            item = item._replace(redirects=(*item.redirects, *redirects))
        return [*links[:-1], Link(after, item), *following]

    def _redirect(self, node: Node, redirects: list[Redirect], words: list[Word], depth: int) -> list[Link]:
        children = self._children(node, depth)
        if node.type == "heredoc_redirect":
            return self._heredoc(children, redirects, words, depth)
        operator = next(child.type for child in children if not child.is_named)
        stream = self._text(children[0]) if children[0].type == "file_descriptor" else "1"
        named = [self._word(child, depth) for child in children if child.is_named and child.type != "file_descriptor"]
        # Words after the file's name are the command's own.
        words += named[1:]
        if operator == "<<<" and named:
            redirects.append(Redirect("<<", named[0]._replace(text=named[0].text + "\n")))
        elif named and not (operator.endswith("&") and (named[0].text.isdigit() or named[0].text == "-")):
            plain = "<" if operator.startswith("<") else ">>" if operator.endswith(">>") else ">"
            redirects.append(Redirect(plain, named[0], takes_output=stream == "1"))
        return []

    def _heredoc(self, children: list[Node], redirects: list[Redirect], words: list[Word], depth: int) -> list[Link]:
        following: list[Link] = []
        after, is_quoted = "", False
        for child in children:
            kind = child.type
            if kind == "heredoc_start":
                is_quoted = not set(self._text(child)).isdisjoint("'\"\\")
            elif kind == "heredoc_body":
                redirects.append(Redirect("<<", self._body(child, is_quoted, depth)))
            elif kind in _REDIRECTS:
                following += self._redirect(child, redirects, words, depth + 1)
            elif not child.is_named:
                after = _JOINERS.get(kind, after)
            elif after or kind == "pipeline":
                following += self.links(child, after or "|", depth + 1)
            elif kind not in ("heredoc_end", "file_descriptor", "comment"):
                words.append(self._word(child, depth))
        return following

    def _body(self, node: Node, is_quoted: bool, depth: int) -> Word:
        # The grammar leaves out the first line's indentation.
        start = self._source.rfind(b"\n", 0, node.start_byte) + 1
        start = start if self._source[start : node.start_byte].isspace() else node.start_byte
        text = self._source[start : node.end_byte].decode("utf-8", "replace")
        if is_quoted:
            return Word(text)
        substitutions = list(self._substitutions(node, depth))
        # Nor does it see backticks here, which the shell does run.
        for inner in re.findall(r"(?<!\\)`([^`\n]{1,500})`", text)[:_MOST_DOCUMENTS]:
            try:
                substitutions.append(parse_bash(inner))
            except Unreadable:
                continue
        unescaped = re.sub(r"\\(?:([$`\\])|\n)", r"\1", text)
        return Word(unescaped, not substitutions and not node.named_child_count, tuple(substitutions))

    def _word(self, node: Node, depth: int) -> Word:
        kind, text = node.type, self._text(node)
        if kind in ("word", "number") and not node.child_count:
            plain = _ESCAPE.sub(r"\1", text) if "\\" in text and not _DRIVE_PATH.match(text) else text
            return Word(plain, not _GLOB.search(text))
        if kind == "raw_string":
            return Word(text[1:-1])
        if kind == "ansi_c_string":
            return Word(with_c_escapes(text[2:-1]))
        if kind == "concatenation":
            children = self._children(node, depth)
            pieces = [self._word(child, depth + 1) for child in children]
            unquoted = "".join(self._text(child) for child in children if child.type in ("word", "number"))
            return Word(
                "".join(piece.text for piece in pieces),
                all(piece.is_literal for piece in pieces) and not _GLOB.search(unquoted),
                tuple(line for piece in pieces for line in piece.substitutions),
            )
        if kind == "string":
            is_literal = all(child.type == "string_content" for child in node.named_children)
            substitutions = () if is_literal else tuple(self._substitutions(node, depth))
            return Word(_QUOTED_ESCAPE.sub(r"\1", text.lstrip()[1:-1]), is_literal, substitutions)
        return Word(text, not node.is_named, tuple(self._substitutions(node, depth)))

    def _substitutions(self, node: Node, depth: int) -> Iterator[Line]:
        children = self._children(node, depth)
        if node.type in _SUBSTITUTIONS:
            redirects = [child for child in children if child.type in _REDIRECTS]
            rest = self._sequence([child for child in children if child.type not in _REDIRECTS], ";", depth)
            yield tuple(self._redirected(rest or [Link(";", Command(()))], redirects, depth))
            return
        for child in children:
            if child.child_count:
                yield from self._substitutions(child, depth + 1)
