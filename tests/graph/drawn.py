"""Made-up runs for drawings, and the text of what was drawn."""

from xml.etree import ElementTree

from tests.compare.agents import FIX, book, patch, shell
from tests.support import call, write_run

SED = "sed -i 's/x = 1/x = 2/' a.py"


def two_ways_to_one_fix(folder):
    """Both edit a.py, at steps 2 and 4. The second also leaves a failing script, which its patch does not hold."""
    action, result = call("bash", {"command": "echo 'assert 0' > try.py && python try.py"})
    slow = [*shell("grep -rn x src", "cat a.py"), action, result | {"exit_code": 1}]
    slow += call("Write", {"file_path": "a.py", "content": "def f():\nx = 2\n"})
    write_run(folder / "quick", [*shell("cat a.py", SED, "pytest"), *patch(FIX)])
    write_run(folder / "slow", [*slow, *patch(FIX)], {"environment.runtime.shell": "bash"})
    return folder


def against_expectations(folder):
    """It makes the first expected change, makes the second differently, and leaves out the third."""
    wanted = [("cancel", "A1", {}), ("update", "B2", {"seat": "1A"}), ("book", "C3", {})]
    expected = [
        {"name": f"{tool}_reservation", "arguments": {"reservation_id": record, **more}}
        for tool, record, more in wanted
    ]
    events = [*book("cancel", "A1"), *book("update", "B2", seat="9F")]
    return write_run(folder, events, {"capture.source.expected_actions": expected})


def texts_of(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]
