"""What `trajscope record` costs an agent on the OpenAI client whose model answers in 50 ms.

Run it as `python -m tests.benchmarks.unchanged`. It exits with 1 if the agent's work takes over 5% longer, or if it
starts over 0.3 s later.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.record.server import Handler, Server
from tests.record.support import make_repository

ROUNDS, ANSWER_SECONDS, SLOWER_AT_MOST, LATER_AT_MOST = 7, 0.05, 0.05, 0.3
AGENT = """
import json, os, time
started = time.time()
from openai import OpenAI
client = OpenAI(base_url=os.environ["SERVER"] + "/v1", api_key="made-up")
messages = [{"role": "user", "content": "Refund the order. " * 100}]
client.chat.completions.create(model="gpt-4o-2024-08-06", messages=messages)
ready = time.time()
for turn in range(30):
    reply = client.chat.completions.create(model="gpt-4o-2024-08-06", messages=messages)
    messages += [reply.choices[0].message, {"role": "user", "content": f"Result {turn}. " * 200}]
print(json.dumps([started, ready, time.time()]))
"""


class Slow(Handler):
    def do_POST(self):
        time.sleep(ANSWER_SECONDS)
        super().do_POST()


def timed(command, folder, server):
    """Seconds until the script's first line, until its first reply, for its 30 turns, and after its last line."""
    launched = time.time()
    environment = os.environ | {"SERVER": server.url, "no_proxy": "*", "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    started, ready, ended = json.loads(done.stdout)
    return started - launched, ready - launched, ended - ready, time.time() - ended


def main():
    plain, recorded = [], []
    with tempfile.TemporaryDirectory() as top, Server() as server:
        server.RequestHandlerClass = Slow
        folder, agent = make_repository(Path(top, "agent"), **{"agent.py": AGENT}), [sys.executable, "agent.py"]
        for number in range(ROUNDS):
            plain.append(timed(agent, folder, server))
            record = [Path(sys.executable).with_name("trajscope"), "record", "-o", Path(top, str(number)), "--"]
            recorded.append(timed([*record, *agent], folder, server))
        server.shutdown()
    before, after = ([min(column) for column in zip(*rounds, strict=True)] for rounds in (plain, recorded))
    print(f"{'seconds':14}{'plain':>8}{'recorded':>10}{'added':>8}")
    for name, a, b in zip(("first line", "first reply", "30 turns", "ending"), before, after, strict=True):
        print(f"{name:14}{a:8.3f}{b:10.3f}{b - a:8.3f}")
    print(f"The turns take {after[2] / before[2] - 1:.1%} longer.")
    return int(after[2] / before[2] - 1 > SLOWER_AT_MOST or after[0] - before[0] > LATER_AT_MOST)


if __name__ == "__main__":
    sys.exit(main())
