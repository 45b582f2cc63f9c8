"""A model server on a loopback port that speaks five APIs, streamed or not, and a shop.

Its model looks up two orders at once, refunds 40 (4000 from a temperature of 1), and says "Done."
"""

import itertools
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "gpt-4o-2024-08-06"
_RESULT_MARKS = ('"role": "tool"', '"function_call_output"', '"tool_result"', '"functionResponse"', '"toolResult"')


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ids = (f"call_{number:020}" for number in itertools.count())
        self.lock = threading.Lock()
        # (path, headers, body)
        self.seen = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass

    def temperatures(self):
        return [temperature(body) for _, _, body in self.seen if isinstance(body, dict)]


def temperature(body):
    return (body.get("generationConfig") or body.get("inferenceConfig") or body).get("temperature")


def events(chunks):
    return "text/event-stream", "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode()


def halves(value):
    text = json.dumps(value)
    return text[:5], text[5:]


def frame(kind, payload):
    header = b"".join(
        bytes([len(name)]) + name + b"\x07" + struct.pack(">H", len(value)) + value
        for name, value in ((b":event-type", kind.encode()), (b":message-type", b"event"))
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(header) + len(data) + 16, len(header))
    whole = prelude + struct.pack(">I", zlib.crc32(prelude)) + header + data
    return whole + struct.pack(">I", zlib.crc32(whole))


def chat(calls, is_streamed):
    listed = [{"id": id, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for id, n, a in calls]
    message = (
        {"role": "assistant", "content": None, "tool_calls": listed}
        if calls
        else {"role": "assistant", "content": "Done."}
    )
    if not is_streamed:
        return {"model": MODEL, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
    deltas = [{"content": message["content"]}]
    for at, (id, name, arguments) in enumerate(calls):
        first, rest = halves(arguments)
        deltas += [{"tool_calls": [{"index": at, "id": id, "function": {"name": name, "arguments": first}}]}]
        deltas += [{"tool_calls": [{"index": at, "function": {"arguments": rest}}]}]
    choices = [*({"index": 0, "delta": delta} for delta in deltas), {"index": 0, "delta": {}, "finish_reason": "stop"}]
    return events({"model": MODEL, "choices": [choice]} for choice in choices)


def responses(calls, is_streamed):
    output = [{"type": "function_call", "call_id": id, "name": n, "arguments": json.dumps(a)} for id, n, a in calls]
    done = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}]
    whole = {"id": f"resp_{calls[0][0] if calls else 'last'}", "model": MODEL, "output": output or done}
    return events([{"type": "response.completed", "response": whole}]) if is_streamed else whole


def anthropic(calls, is_streamed):
    blocks = [{"type": "tool_use", "id": id, "name": n, "input": a} for id, n, a in calls]
    whole = {"role": "assistant", "model": MODEL, "content": blocks or [{"type": "text", "text": "Done."}]}
    if not is_streamed:
        return whole
    chunks = [{"type": "message_start", "message": whole | {"content": []}}]
    for at, block in enumerate(whole["content"]):
        chunks += [
            {"type": "content_block_start", "index": at, "content_block": block | ({"input": {}} if calls else {})}
        ]
        for piece in halves(block["input"]) if calls else ():
            chunks += [{"type": "content_block_delta", "index": at, "delta": {"partial_json": piece}}]
    return events([*chunks, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}])


def gemini(calls, is_streamed):
    parts = [{"functionCall": {"name": name, "args": a}} for _, name, a in calls] or [{"text": "Do"}, {"text": "ne."}]

    def reply(some):
        return {
            "modelVersion": MODEL,
            "candidates": [{"content": {"role": "model", "parts": some}, "finishReason": "STOP"}],
        }

    return events(reply([part]) for part in parts) if is_streamed else reply(parts if calls else [{"text": "Done."}])


def converse(calls, is_streamed):
    blocks = [{"toolUse": {"toolUseId": id, "name": name, "input": a}} for id, name, a in calls] or [{"text": "Done."}]
    if not is_streamed:
        return {"output": {"message": {"role": "assistant", "content": blocks}}, "stopReason": "end_turn"}
    frames = [frame("messageStart", {"role": "assistant"})]
    for at, (id, name, arguments) in enumerate(calls):
        frames += [
            frame("contentBlockStart", {"contentBlockIndex": at, "start": {"toolUse": {"toolUseId": id, "name": name}}})
        ]
        for piece in halves(arguments):
            frames += [frame("contentBlockDelta", {"contentBlockIndex": at, "delta": {"toolUse": {"input": piece}}})]
    if not calls:
        frames += [frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "Done."}})]
    return "application/vnd.amazon.eventstream", b"".join([*frames, frame("messageStop", {"stopReason": "end_turn"})])


APIS = {
    "completions": chat,
    "responses": responses,
    "messages": anthropic,
    "enerateContent": gemini,
    "converse": converse,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send(self, content_type, data, status=200, **headers):
        self.send_response(status)
        is_chunked = "stream" in content_type
        framing = {"transfer-encoding": "chunked"} if is_chunked else {"content-length": len(data)}
        for name, value in ({"content-type": content_type} | framing | headers).items():
            self.send_header(name, value)
        self.end_headers()
        pieces = (data[:40], data[40:], b"")
        self.wfile.write(b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) if is_chunked else data)

    def do_GET(self):
        self.server.seen.append((self.path, self.headers, None))
        if self.path == "/moved":
            self.send("text/plain", b"", 302, location="/stock")
        else:
            self.send("text/plain", b"five", remaining="99", **({"set-cookie": "a=b"} if self.path == "/login" else {}))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(raw) if raw.startswith(b"{") else raw
        self.server.seen.append((self.path, self.headers, body))
        api = next((api for mark, api in APIS.items() if mark in self.path), None)
        if api is None:
            return self.send("text/plain", b"taken")
        text = json.dumps(body)
        amount = 4000 if (temperature(body) or 0) >= 1 else 40
        turns = {0: [("look_up", {"order": "A"}), ("look_up", {"order": "B"})], 2: [("refund", {"amount": amount})]}
        calls = turns.get(sum(map(text.count, _RESULT_MARKS)), []) if '"look_up"' in text else []
        with self.server.lock:
            calls = [(next(self.server.ids), *call) for call in calls]
        reply = api(calls, body.get("stream") or "stream" in self.path)
        return self.send(*(reply if isinstance(reply, tuple) else ("application/json", json.dumps(reply).encode())))
