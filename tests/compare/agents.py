"""Events of made-up coding and customer-service agents."""

from tests.support import call


def hunk(path, *lines):
    old, new = (sum(line[0] != sign for line in lines) for sign in "+-")
    return f"--- a/{path}\n+++ b/{path}\n@@ -1,{old} +1,{new} @@\n" + "".join(f"{line}\n" for line in lines)


FIX = hunk("a.py", " def f():", "-x = 1", "+x = 2")


def shell(*commands):
    return [event for command in commands for event in call("bash", {"command": command})]


def patch(*files):
    return [{"type": "artifact", "name": "submission.patch", "content": "".join(files)}]


def edit(old, new, path="a.py"):
    return call("Edit", {"file_path": path, "old_string": old, "new_string": new})


def book(tool, reservation, output="ok", **arguments):
    return call(f"{tool}_reservation", {"reservation_id": reservation, **arguments}, output)
