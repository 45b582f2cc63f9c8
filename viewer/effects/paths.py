"""Paths and hosts as text. A Windows path is given forward slashes and a capital drive letter."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote, urlsplit

# Stands for a folder that the record does not name, such as the one after `cd "$(mktemp -d)"`.
ELSEWHERE = "$PWD"
_WINDOWS = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\[^\\]|\.\.?\\|%\w+%")
_DRIVE = re.compile(r"/?([A-Za-z]):(?=/|$)")
_MOUNTED_DRIVE = re.compile(r"(?:/mnt|/cygdrive)?/([A-Za-z])(?=/|$)")
_ROOTED = re.compile(r"[/~$`%]|[A-Z]:(?:/|$)")
_WILD = re.compile(r"[*?]")
_MOST_WILDCARDS = 8
_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|fd/\d+)|-|nul|\$null", re.IGNORECASE)
_HOST = re.compile(r"[\w$%{}.:-]+")
_REMOTE = re.compile(r"(?:[^@/\s]+@)?([\w.-]{2,}):")


def is_windows(path: str) -> bool:
    return _WINDOWS.match(path) is not None


def is_device(path: str) -> bool:
    return _DEVICE.fullmatch(path) is not None


def is_rooted(path: str) -> bool:
    return _ROOTED.match(path) is not None


def is_pattern(path: str) -> bool:
    return _WILD.search(path) is not None


@lru_cache(maxsize=1024)
def joined(folder: str, path: str) -> str:
    """`path` as seen from `folder`. Either may be relative, and `folder` empty."""
    if path.startswith("file://"):
        path = unquote(path[len("file://") :])
    on_windows = _DRIVE.match(folder) is not None
    if on_windows or is_windows(path):
        path = path.replace("\\", "/")
    if drive := _DRIVE.match(path) or (on_windows and _MOUNTED_DRIVE.match(path)):
        path = f"{drive[1].upper()}:{path[drive.end() :]}"
    whole = path if is_rooted(path) or not folder else f"{folder}/{path}" if folder != "/" else f"/{path}"
    if whole.startswith(("$", "~")):
        # `..` must not cancel a variable, whose depth is not known.
        head, _, rest = whole.partition("/")
        return f"{head}/{posixpath.normpath(rest)}".removesuffix("/.")
    return posixpath.normpath(whole)


def shown(root: str, path: str) -> str:
    """Relative to the run's working folder if it lies there."""
    if not root or root == "/":
        return path
    head = path[: len(root)]
    if head == root or (root[1:2] == ":" and head.casefold() == root.casefold()):
        rest = path[len(root) :]
        return "." if not rest else rest[1:] if rest[0] == "/" else path
    return path


def is_outside(target: str) -> bool:
    """Of a target as `shown` gives it. Where a variable leads, it cannot be told."""
    return target == ".." or target.startswith(("../", "/", "~", "$HOME")) or _DRIVE.match(target) is not None


def covers(target: str, path: str) -> bool:
    """Whether `path` is `target`, lies below it, or fits it as a pattern."""
    if target == ".":
        return not is_outside(path) and not is_rooted(path)
    if not is_pattern(target):
        return path == target or path.startswith(target.rstrip("/") + "/")
    if target.count("*") > _MOST_WILDCARDS or is_rooted(path) != is_rooted(target):
        return False
    folder, anywhere, name = target.partition("**/")
    if anywhere:
        below = path[len(folder) :].split("/") if path.startswith(folder) else []
        return any(fnmatchcase(piece, name) for piece in below)
    wanted, pieces = target.split("/"), path.split("/")
    return len(pieces) >= len(wanted) and all(map(fnmatchcase, pieces, wanted))


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2] or path


def host_of(address: str) -> str | None:
    """Of a URL, with or without its scheme, or of `user@host:path`."""
    try:
        remote = None if "://" in address else _REMOTE.match(address)
        host = remote[1] if remote else urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return None
    return host.lower() if host and _HOST.fullmatch(host) else None


def is_remote(address: str) -> bool:
    return ("://" in address and not address.startswith("file:")) or _REMOTE.match(address) is not None
