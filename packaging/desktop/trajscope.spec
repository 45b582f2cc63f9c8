# The PyInstaller recipe. `packaging/build-app` runs it.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata
from PySide6.QtGui import QImage

sys.path.insert(0, SPECPATH)
from notices import ROOT, notices

icon = Path(workpath, "icon.png")
QImage(str(ROOT / "resources/icon.svg")).scaled(256, 256).save(str(icon))

analysis = Analysis(
    ["launch.py"],
    pathex=[str(ROOT)],
    # Tabs and readers are imported by name, and the verifier asks for its generators' versions.
    hiddenimports=collect_submodules("viewer") + collect_submodules("randomgen", lambda name: ".tests" not in name),
    datas=[(str(ROOT / "resources"), "viewer/_resources"), *copy_metadata("numpy"), *copy_metadata("randomgen")],
    excludes=["tkinter", "pytest", "setuptools", "PySide6.QtNetwork", "PySide6.QtQml", "pyqtgraph.examples"],
)
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="trajscope",
    icon=None if sys.platform == "linux" else str(icon),
    hide_console="hide-early" if sys.platform == "win32" else None,
)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="trajscope")

app = Path(DISTPATH, "trajscope")
(app / "THIRD-PARTY-NOTICES.txt").write_text(notices([source for _, source, _ in analysis.binaries]), encoding="utf-8")
if sys.platform == "linux":
    for file in (*(ROOT / "packaging/linux").iterdir(), ROOT / "resources/icon.svg"):
        shutil.copy(file, app)
