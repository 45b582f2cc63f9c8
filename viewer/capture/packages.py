"""The packages that this interpreter has."""

import re
from collections.abc import Iterator

_IDENTITY = re.compile(r"^(Name|Version): *(.+)$", re.MULTILINE)


def package_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed_packages() -> dict[str, str]:
    packages: dict[str, str] = {}
    for name, version in _distributions():
        # Of two copies, the one earlier on the path is the one that gets imported.
        packages.setdefault(package_name(name), version)
    return dict(sorted(packages.items()))


def _distributions() -> Iterator[tuple[str, str]]:
    from importlib import metadata

    for distribution in metadata.distributions():
        # Parsing each one's whole description would take a millisecond a package.
        found = _fields((distribution.read_text("METADATA") or "").partition("\n\n")[0]) or distribution.metadata
        if found and "Name" in found and "Version" in found:
            yield found["Name"], found["Version"]


def _fields(head: str) -> dict[str, str]:
    return dict(reversed(_IDENTITY.findall(head)))
