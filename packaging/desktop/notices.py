"""Writes the licences of everything that the desktop app contains."""

import re
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
QT_NOTE = (
    "Qt and PySide6 are used under the GNU Lesser General Public License, version 3. They are shipped as shared\n"
    "libraries in _internal/, where they can be replaced. Their source is at https://code.qt.io/."
)


def runtime_packages() -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    pending = [Requirement("trajscope")]
    while pending:
        wanted = pending.pop()
        package = metadata.distribution(wanted.name)
        if found.setdefault(package.name, package) is package:
            extras = [{"extra": extra} for extra in ("", *wanted.extras)]
            needs = map(Requirement, package.requires or ())
            pending += [need for need in needs if not need.marker or any(map(need.marker.evaluate, extras))]
    return [found[name] for name in sorted(found, key=str.lower) if name != "trajscope"]


def section(title: str, *texts: str) -> str:
    return "\n\n".join((f"{'=' * 100}\n{title}\n{'=' * 100}", *(text.strip() for text in texts)))


def system_libraries(binaries: list[str]) -> list[str]:
    """On Debian, the copyright files of the system libraries that PyInstaller copied in."""
    names = {Path(path).name for path in binaries if path.startswith(("/lib", "/usr/lib"))}
    sections = []
    for listing in sorted(Path("/var/lib/dpkg/info").glob("*.list")):
        package = listing.stem.partition(":")[0]
        copyright_file = Path("/usr/share/doc", package, "copyright")
        if copyright_file.exists() and names.intersection(
            line.rpartition("/")[2] for line in listing.read_text().split("\n")
        ):
            sections.append(section(package, copyright_file.read_text(errors="replace")))
    return sections


def notices(binaries: list[str]) -> str:
    sections = ["trajscope's desktop app contains the software and fonts below.", QT_NOTE]
    python_licence = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    sections.append(
        section(
            f"Python {sys.version.split()[0]}", python_licence.read_text() if python_licence.exists() else "PSF-2.0"
        )
    )
    for package in runtime_packages():
        stated = (
            package.metadata.get("License-Expression") or (package.metadata.get("License") or "").partition("\n")[0]
        )
        files = [file for file in package.files or () if LICENCE_FILE.search(file.name) and "-info" in file.parts[0]]
        sections.append(
            section(f"{package.name} {package.version}  {stated}", *(file.read_text("utf-8") for file in files))
        )
    sections += [section(file.stem, file.read_text("utf-8")) for file in sorted(ROOT.glob("resources/fonts/LICENSE*"))]
    shared_texts = (Path("/usr/share/common-licenses", name) for name in ("LGPL-3", "LGPL-2.1", "GPL-3", "Apache-2.0"))
    sections += [
        *system_libraries(binaries),
        *(section(file.name, file.read_text()) for file in shared_texts if file.exists()),
    ]
    return "\n\n".join(sections) + "\n"
