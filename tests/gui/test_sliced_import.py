"""A package imported in slices is the package that an ordinary import gives."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from viewer.gui.sliced_import import SlicedImport

sliced, slices = SlicedImport("pyqtgraph", seconds=0), 0
while slices < int(sys.argv[1]) and not sliced.advance():
    assert not [name for name in sys.modules if name.startswith("pyqtgraph")]
    slices += 1
import pyqtgraph

assert sliced.advance() and sliced not in sys.meta_path
print(slices)
for name, module in sorted(sys.modules.items()):
    for key, value in sorted(vars(module).items()) if name.startswith("pyqtgraph") else ():
        is_current = not isinstance(value, type(sys)) or sys.modules.get(value.__name__) is value
        print(name, key, type(value).__name__, is_current)
pyqtgraph.setConfigOption("background", "r")
print(sys.modules["pyqtgraph.widgets.GraphicsView"].getConfigOption("background"))
"""


def imported(most_slices):
    output = subprocess.run(
        [sys.executable, "-c", SCRIPT, str(most_slices)], capture_output=True, text=True, check=True
    )
    slices, *contents = output.stdout.splitlines()
    return int(slices), contents


@pytest.mark.parametrize("most_slices", [1000, 5], ids=["to the end", "overtaken by an ordinary import"])
def test_pyqtgraph_is_the_same_as_when_imported_at_once(most_slices):
    slices, contents = imported(most_slices)
    assert 5 <= slices < 1000
    assert contents == imported(0)[1]
