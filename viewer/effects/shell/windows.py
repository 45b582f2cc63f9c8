"""Parses plain PowerShell and cmd lines, and respells their file commands as the POSIX ones that do the same.

Blocks, subexpressions and here-strings are not followed: a line that has one is not understood.
"""

import re
from functools import lru_cache

from viewer.effects.shell.line import Command, Line, Link, Redirect, Unreadable, Word

_LONGEST = 20_000
_TOKEN = re.compile(r"""(&&|\|\||[;|&\n])|([12*]?>>?(?:&\d)?|<)|((?:'[^']*'|"[^"]*"|[^\s;|&<>'"])+)|[^\S\n]+""")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_INTRICATE = re.compile(r"[(){}`^]|@$")
_VARIABLE = re.compile(r"\$\w|%\w+%")
_SWITCH = re.compile(r"/[A-Za-z](?::\S*)?")
_CMDLET = re.compile(r"\s*(?:Get|Set|New|Remove|Copy|Move|Add|Select|Invoke|Test|Write|Rename|Out)-[A-Z][A-Za-z]+\b")
_WINDOWS_HABIT = re.compile(r"^\s*(?:del|erase|rd|type|copy|xcopy|move|dir|findstr)\b|^[^'\"]*[\w.:]\\[\w.]", re.I)

_SPELLINGS = {
    "cat": "get-content gc type cat",
    "ls": "get-childitem gci dir ls get-item test-path resolve-path",
    "rm": "remove-item ri del erase rm rd rmdir",
    "cp": "copy-item cpi copy cp xcopy",
    "mv": "move-item mi move mv",
    "mkdir": "mkdir md",
    "touch": "new-item ni",
    "tee": "set-content out-file tee-object add-content",
    "grep": "select-string sls findstr",
    "cd": "set-location sl cd chdir",
    "pwd": "get-location",
    "curl": "invoke-webrequest iwr invoke-restmethod irm",
    "true": "write-output write-host echo start-sleep select-object sort-object measure-object format-table "
    "format-list out-string out-null convertfrom-json convertto-json get-date",
}
_POSIX = {name: posix for posix, names in _SPELLINGS.items() for name in names.split()}
_FIRST_OPERANDS = ("pattern", "path", "literalpath", "filepath", "uri", "destination")
_VALUED = frozenset(
    {*_FIRST_OPERANDS, "value", "encoding", "itemtype", "filter", "include", "exclude", "totalcount", "tail", "first"}
    | {"depth", "context", "erroraction", "method", "body", "infile", "outfile", "headers", "contenttype", "name"}
)


def looks_like_powershell(text: str) -> bool:
    return _CMDLET.match(text) is not None


def looks_like_cmd(text: str) -> bool:
    """Of a line run on Windows, where some agents use bash all the same."""
    return _WINDOWS_HABIT.search(text.partition("\n")[0][:_LONGEST]) is not None


@lru_cache(maxsize=1024)
def parse_windows(text: str) -> Line:
    tokens = list(_TOKEN.finditer(text)) if len(text) <= _LONGEST else []
    bare = (_QUOTED.sub("", token[3] or "") for token in tokens)
    if sum(len(token[0]) for token in tokens) != len(text) or any(map(_INTRICATE.search, bare)) or "$(" in text:
        raise Unreadable("only plain PowerShell and cmd lines are followed")
    links: list[Link] = []
    words: list[Word] = []
    redirects: list[Redirect] = []
    after, operator = ";", ""
    for joiner, redirect, word in [*(token.groups() for token in tokens), (";", None, None)]:
        if joiner and (words or redirects):
            links.append(Link(after, Command(tuple(_respelt(words)), tuple(redirects))))
            words, redirects, after = [], [], joiner if joiner in ("&&", "||", "|") else ";"
        elif redirect:
            operator = "" if "&" in redirect else redirect
        elif word and operator:
            redirects.append(Redirect(operator.lstrip("12*"), _word(word), takes_output=operator[0] != "2"))
            operator = ""
        elif word:
            words.append(_word(word))
    return tuple(links)


def _word(typed: str) -> Word:
    text = _QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", typed)
    is_literal = "*" not in text and (typed.startswith("'") or not _VARIABLE.search(text))
    return Word(text if "\n" in text or " -" in text else text.replace("\\", "/"), is_literal)


def _respelt(words: list[Word]) -> list[Word]:
    name = words[0].text.lower() if words else ""
    if name not in _POSIX:
        return words
    posix = _POSIX[name]
    named, operands = _parameters(words[1:])
    if posix == "true" or "whatif" in named:
        return [Word("true")]
    operands = [named[key] for key in _FIRST_OPERANDS[:-1] if key in named] + operands
    operands += [named["destination"]] if "destination" in named else []
    if posix == "rm":
        operands = [word._replace(text=text) for word in operands for text in word.text.split(",") if text]
        operands = [Word("-r"), *operands] if "recurse" in named or name in ("rd", "rmdir") else operands
    elif posix == "tee":
        operands = [Word("-a"), *operands[:1]] if name == "add-content" or "append" in named else operands[:1]
    elif posix == "touch":
        posix = "mkdir" if named.get("itemtype", Word("")).text.lower() == "directory" else posix
        if "name" in named:
            operands = [Word("/".join(word.text for word in (*operands[:1], named["name"])))]
    elif posix == "curl":
        for key, option in (("body", "-d"), ("infile", "-T"), ("outfile", "-o")):
            operands += [Word(option), named[key]] if key in named else []
    return [Word(posix), *operands]


def _parameters(words: list[Word]) -> tuple[dict[str, Word], list[Word]]:
    named: dict[str, Word] = {}
    operands = []
    remaining = iter(words)
    for word in remaining:
        if word.text.startswith("-"):
            key = word.text[1:].lower()
            named[key] = next(remaining, word) if key in _VALUED else word
        elif not _SWITCH.fullmatch(word.text):
            operands.append(word)
    return named, operands
