"""The packages that this interpreter has.

Where all are plain `.dist-info` folders they are read directly: `importlib.metadata` delays a recorded script by 20 ms.
"""

import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from itertools import takewhile

_IDENTITY = re.compile(r"^(Name|Version): *(.+)$", re.MULTILINE)


def package_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed_packages() -> dict[str, str]:
    packages: dict[str, str] = {}
    for name, version in _from_plain_folders() or _from_any_layout():
        # Of two copies, the one earlier on the path is the one that gets imported.
        packages.setdefault(package_name(name), version)
    return dict(sorted(packages.items()))


def _from_plain_folders() -> list[tuple[str, str]] | None:
    if any(finder is not PathFinder and hasattr(finder, "find_distributions") for finder in sys.meta_path):
        return None
    found = []
    try:
        for folder in filter(os.path.exists, (entry or "." for entry in sys.path)):
            for name in os.listdir(folder):
                if name.lower().endswith("egg-info"):
                    return None
                if name.lower().endswith(".dist-info"):
                    with open(os.path.join(folder, name, "METADATA"), encoding="utf-8") as file:
                        fields = _fields("".join(takewhile(lambda line: line != "\n", file)))
                    found.append((fields["Name"], fields["Version"]))
    except (KeyError, OSError, ValueError):
        return None
    return found


def _from_any_layout() -> Iterator[tuple[str, str]]:
    from importlib import metadata

    for distribution in metadata.distributions():
        # Parsing each one's whole description would take a millisecond a package.
        found = _fields((distribution.read_text("METADATA") or "").partition("\n\n")[0]) or distribution.metadata
        if found and "Name" in found and "Version" in found:
            yield found["Name"], found["Version"]


def _fields(head: str) -> dict[str, str]:
    return dict(reversed(_IDENTITY.findall(head)))
