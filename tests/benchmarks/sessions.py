"""Coding agents' sessions against the floor of reading them. Run it as `python -m tests.benchmarks.sessions`."""

import json
import random
import uuid

from tests.benchmarks.measure import DATA, run, side_by_side, verdict
from tests.benchmarks.opening import FLOOR

WORDS = ["def", "return", "self", "order", "import", "total", "=", "(", ")", "price", "\n", "    ", '"id"', "if"]


def claude_code(calls, seed):
    """Lines with the fields and the sizes of real ones: about 4.7 kB a call."""
    draw, parent = random.Random(seed), None

    def words(count):
        return " ".join(draw.choices(WORDS, k=count))

    def new_id():
        return str(uuid.UUID(int=draw.getrandbits(128)))

    def line(role, content, message=None, **more):
        nonlocal parent
        envelope = {"parentUuid": parent, "isSidechain": False, "userType": "external", "cwd": "/home/ada/shop"}
        envelope |= {"sessionId": session, "version": "2.1.30", "gitBranch": "main", "type": role}
        parent = new_id()
        said = {"role": role, "content": content, **(message or {})}
        return envelope | {"message": said, "uuid": parent, "timestamp": "2026-09-21T14:13:00.000Z", **more}

    session = new_id()
    yield line("user", f"Fix ticket {seed}.")
    for number in range(calls):
        usage = {"input_tokens": 3, "cache_creation_input_tokens": 900, "cache_read_input_tokens": number * 900}
        usage |= {"cache_creation": {"ephemeral_5m_input_tokens": 0}, "output_tokens": 80, "service_tier": "standard"}
        reply = {"id": f"msg_{new_id()}", "type": "message", "model": "claude-x", "stop_reason": None, "usage": usage}
        call, output = f"toolu_{new_id()}", words(210)
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": f"sed -n {number}p shop.py"}}
        yield line("assistant", [{"type": "text", "text": words(30)}], reply, requestId=reply["id"])
        yield line("assistant", [use], reply, requestId=reply["id"])
        result = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": False}
        yield line("user", [result], toolUseResult={"stdout": output, "stderr": "", "interrupted": False})


def sessions(count, calls):
    folder = DATA / f"claude-code-{count}x{calls}"
    if not folder.exists():
        (making := folder.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            with open(making / f"{number}.jsonl", "w") as file:
                file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in claude_code(calls, number))
        making.rename(folder)
    return folder


def times(ratio, goal):
    return f"{ratio:.1f}x ({verdict(ratio <= goal)})"


def main():
    many = sessions(150, 300)
    floor, ours = side_by_side(("-c", FLOOR, many), ("-m", "viewer", "runs", many, "--json"))
    assert sum(len(one["tools"]) for one in json.loads(ours.output)["runs"]) == 45_000
    ratio = ours.seconds / floor.seconds
    print(f"150 sessions of 300 calls: {ours.seconds:.2f} s against {floor.seconds:.2f} s: {times(ratio, 4)}")
    long = sessions(1, 45_000) / "0.jsonl"
    cost, size = run("-m", "viewer", "runs", long, "--json", watch_memory=True), long.stat().st_size / 1e6
    assert len(json.loads(cost.output)["runs"][0]["tools"]) == 45_000
    ratio = cost.megabytes / size
    print(f"45,000 calls in {cost.seconds:.1f} s: {cost.megabytes:.0f} MB for {size:.0f} MB: {times(ratio, 3)}")


if __name__ == "__main__":
    main()
