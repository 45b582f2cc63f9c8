"""Writes runs of calls, and asks the real command what they did."""

from itertools import count

from tests.support import trajscope, write_run

_numbers = count()


def tool(name, arguments, output="", accepted=None, parent=None, **result):
    own = {"id": f"c{next(_numbers)}"} | ({"parent": parent} if parent else {})
    refusal = {} if accepted is None else {"accepted": accepted}
    return [
        {"type": "action", "name": name, "arguments": arguments, **own, **refusal},
        {"type": "observation", "output": output, **own, **result},
    ]


def bash(command, output="", exit_code=0, name="bash", **more):
    return tool(name, {"command": command}, output, exit_code=exit_code, **more)


def run_of(folder, *calls, cwd="/repo", changes=None):
    events = [event for call in calls for event in (bash(call) if isinstance(call, str) else call)]
    place = {"task.configuration": {"cwd": cwd} if cwd else {}}
    return write_run(folder / f"run{next(_numbers)}", events, place | (changes or {}))


def did(folder, *calls, **options):
    outcome = trajscope("activity", run_of(folder, *calls, **options), "--json")
    assert outcome.code == 0, outcome.err
    return outcome.json["runs"][0]


def spelt(call):
    """Such as "read a.py; delete? $OUT; !write b": ? is uncertain, and ! only attempted."""
    return "; ".join(
        f"{'' if one['happened'] else '!'}{one['kind']}{'' if one['certain'] else '?'} {one['target']}".strip()
        for one in call["effects"]
    )


def states(run):
    return {file["path"]: "scratch" if file["scratch"] else file["state"] for file in run["files"]}
