"""Peak memory for one large OTLP file: `python -m tests.benchmarks.traces [MEGABYTES]`."""

import json
import sys

from tests.benchmarks.measure import DATA, run, verdict
from tests.formats.fixtures.otel import otlp

GOAL = 3
SPANS_A_BATCH = 500
RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}


def batches(megabytes, calls_a_trace):
    """As JSON text. A trace longer than a batch goes on in the next."""
    calls = [("look", {"page": page}, f"page {page} " * 20) for page in range(min(calls_a_trace, SPANS_A_BATCH))]
    *work, root = otlp(calls)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    size = number = 0
    while size < megabytes * 1e6:
        spans = []
        while len(spans) < SPANS_A_BATCH:
            trace = 1 + number * len(calls) // calls_a_trace
            is_first = number * len(calls) % calls_a_trace == 0
            spans += [root | {"traceId": f"{trace:032x}"}] * is_first
            for at, span in enumerate(work):
                times = {key: str(int(span[key]) + number * 10**13) for key in ("startTimeUnixNano", "endTimeUnixNano")}
                spans.append(span | times | {"traceId": f"{trace:032x}", "spanId": f"f{number:09x}{at:06x}"})
            number += 1
        text = json.dumps({"resource": RESOURCE, "scopeSpans": [{"spans": spans}]}, separators=(",", ":"))
        size += len(text)
        yield text


def measure(title, name, texts, opening, between, closing):
    path = DATA / name
    with path.open("w") as file:
        file.write(opening + next(texts))
        file.writelines(between + text for text in texts)
        file.write(closing)
    cost, megabytes = run("-m", "viewer", "runs", path, watch_memory=True), path.stat().st_size / 1e6
    path.unlink()
    ratio = cost.megabytes / megabytes
    figures = f"{megabytes:.0f} MB: {cost.megabytes:.0f} MB at peak, {ratio:.1f}x, {cost.seconds:.0f} s"
    print(f"{title:36} {figures}; goal {GOAL}x {verdict(ratio <= GOAL)}", flush=True)


def main(megabytes):
    DATA.mkdir(parents=True, exist_ok=True)
    opening = '{"resourceSpans":['
    measure("one document, traces of 50 calls", "otlp.json", batches(megabytes, 50), opening, ",", "]}")
    measure("lines, traces of 50 calls", "otlp.jsonl", batches(megabytes, 50), opening, "]}\n" + opening, "]}\n")
    measure("one document, a single trace", "otlp.json", batches(megabytes, 10**9), opening, ",", "]}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 199)
