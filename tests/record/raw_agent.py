"""An agent that knows nothing of trajscope, in any of five APIs over any of five libraries.

Run as a script, it takes API, WAY and STREAM from the environment, and runs the statement in MAIN if there is one.
"""

import asyncio
import json
import os
import sys

URL, MODEL, KEY = os.environ.get("SERVER"), "gpt-4o-2024-08-06", "key-0123456789-in-a-header"
TOOLS = [{"name": "look_up"}, {"name": "refund"}]


def look_up(order):
    return f"order {order}: {os.environ.get('PRICE', 40)} EUR"


def refund(amount):
    print("ran refund", amount, file=sys.stderr)
    return f"refunded {amount}"


def post(way, path, body):
    headers = {"x-goog-api-key": KEY, "content-type": "application/json"}
    if way == "httpx":
        import httpx

        return httpx.post(URL + path, json=body, headers=headers, verify=False).content
    if way == "requests":
        import requests

        return b"".join(requests.post(URL + path, json=body, headers=headers, stream=True).iter_content(16))
    if way == "urllib":
        from urllib.request import Request, urlopen

        with urlopen(Request(URL + path, json.dumps(body).encode(), headers)) as response:
            return b"".join(response)
    import aiohttp

    async def send():
        async with aiohttp.ClientSession() as session, session.post(URL + path, json=body, headers=headers) as response:
            return b"".join([line async for line in response.content]) if "stream" in path else await response.read()

    return asyncio.run(send())


def chunks(data):
    return [json.loads(line[5:]) for line in data.splitlines() if line] if data.startswith(b"data:") else []


def chat(way, is_streamed, history):
    data = post(
        way,
        "/v1/chat/completions",
        {"model": MODEL, "messages": history, "tools": TOOLS, "temperature": 0.2, "stream": is_streamed},
    )
    if is_streamed:
        pieces = [piece for chunk in chunks(data) for piece in chunk["choices"][0]["delta"].get("tool_calls", ())]
        for first, rest in zip(pieces[::2], pieces[1::2], strict=True):
            first["function"]["arguments"] += rest["function"]["arguments"]
        message = {"role": "assistant", "tool_calls": pieces[::2]}
    else:
        message = json.loads(data)["choices"][0]["message"]
    calls = [
        (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in message.get("tool_calls", ())
    ]
    return (
        [message],
        calls,
        lambda results: [{"role": "tool", "tool_call_id": id, "content": out} for id, _, out in results],
    )


def responses(way, is_streamed, history):
    data = post(
        way,
        "/v1/responses",
        {"model": MODEL, "input": history, "tools": TOOLS, "temperature": 0.2, "stream": is_streamed},
    )
    items = (chunks(data)[0]["response"] if is_streamed else json.loads(data))["output"]
    calls = [(item["call_id"], item["name"], json.loads(item["arguments"])) for item in items if "call_id" in item]
    return (
        items,
        calls,
        lambda results: [{"type": "function_call_output", "call_id": id, "output": out} for id, _, out in results],
    )


def vertex(way, is_streamed, history):
    """Anthropic's messages, with the model named in the URL."""
    path = f"/v1/projects/messages/publishers/anthropic/models/{MODEL}:{'streamRaw' if is_streamed else 'raw'}Predict"
    data = post(way, path, {"messages": history, "tools": TOOLS, "temperature": 0.2})
    blocks, text = [] if is_streamed else json.loads(data)["content"], ""
    for chunk in chunks(data):
        if "content_block" in chunk:
            blocks.append(chunk["content_block"])
            text = ""
        elif (text := text + chunk.get("delta", {}).get("partial_json", "")).endswith("}"):
            blocks[-1]["input"] = json.loads(text)
    calls = [(block["id"], block["name"], block["input"]) for block in blocks if "id" in block]

    def answer(results):
        return [
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": id, "content": out} for id, _, out in results],
            }
        ]

    return [{"role": "assistant", "content": blocks}], calls, answer


def gemini(way, is_streamed, history):
    contents = [{"role": "user", "parts": [{"text": history[0]["content"]}]}, *history[1:]]
    path = f"/v1beta/models/{MODEL}:{'streamG' if is_streamed else 'g'}enerateContent?key={KEY}-in-the-query"
    data = post(way, path, {"contents": contents, "tools": TOOLS, "generationConfig": {"temperature": 0.2}})
    parts = [
        part for reply in chunks(data) or [json.loads(data)] for part in reply["candidates"][0]["content"]["parts"]
    ]
    calls = [
        (None, part["functionCall"]["name"], part["functionCall"]["args"]) for part in parts if "functionCall" in part
    ]

    def answer(results):
        return [
            {
                "role": "user",
                "parts": [
                    {"functionResponse": {"name": name, "response": {"result": out}}} for _, name, out in results
                ],
            }
        ]

    return [{"role": "model", "parts": parts}], calls, answer


_bedrock = []


def converse(way, is_streamed, history):
    if not _bedrock:
        import botocore.session

        keys = {"aws_access_key_id": "AKIAMADEUP", "aws_secret_access_key": KEY, "aws_session_token": KEY + "-session"}
        _bedrock.append(
            botocore.session.get_session().create_client("bedrock-runtime", "eu-west-1", endpoint_url=URL, **keys)
        )
    request = {
        "modelId": MODEL,
        "messages": [{"role": "user", "content": [{"text": history[0]["content"]}]}, *history[1:]],
        "toolConfig": {"tools": [{"toolSpec": tool | {"inputSchema": {"json": {}}}} for tool in TOOLS]},
        "inferenceConfig": {"temperature": 0.2},
    }
    if is_streamed:
        stream = list(_bedrock[0].converse_stream(**request)["stream"])
        uses = [event["contentBlockStart"]["start"]["toolUse"] for event in stream if "contentBlockStart" in event]
        pieces = [
            event["contentBlockDelta"]["delta"].get("toolUse") for event in stream if "contentBlockDelta" in event
        ]
        for use, first, rest in zip(uses, pieces[::2], pieces[1::2], strict=False):
            use["input"] = json.loads(first["input"] + rest["input"])
    else:
        uses = [
            block["toolUse"]
            for block in _bedrock[0].converse(**request)["output"]["message"]["content"]
            if "toolUse" in block
        ]

    def answer(results):
        return [
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": id, "content": [{"text": out}]}} for id, _, out in results],
            }
        ]

    calls = [(use["toolUseId"], use["name"], use["input"]) for use in uses]
    return [{"role": "assistant", "content": [{"toolUse": use} for use in uses]}], calls, answer


def turns(prompt, tools=None):
    """Pauses after each turn, so that conversations can be interleaved."""
    ask, history = globals()[os.environ.get("API", "chat")], [{"role": "user", "content": prompt}]
    while True:
        said, calls, answer = ask(os.environ.get("WAY", "urllib"), "STREAM" in os.environ, history)
        if not calls:
            return
        results = [(id, name, (globals() | (tools or {}))[name](**arguments)) for id, name, arguments in calls]
        history += [*said, *answer(results[:: int(os.environ.get("ORDER", 1))])]
        yield


def work(prompt="Refund the orders.", **tools):
    for _ in turns(prompt, tools):
        pass
    return "Done."


if __name__ == "__main__":
    exec(os.environ.get("MAIN", "work()"))
