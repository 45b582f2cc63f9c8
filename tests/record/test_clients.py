"""The real OpenAI and Anthropic clients, on a transport that never leaves this process."""

import asyncio
import gzip
import json

import anthropic
import httpx2
import openai
import pytest

from tests.record.support import content_of, events_of, manifest_of, recording, replaying, verdicts
from viewer.record import Diverged, RecordingError

KEY = "sk-test-0123456789abcdef"
GPT, CLAUDE = "gpt-4o-2024-08-06", "claude-sonnet-4-5-20250929"
ASKED = [{"role": "user", "content": "Greet {{name}}"}]
_CHAT = {"id": "c", "created": 1, "model": GPT, "system_fingerprint": "fp_1"}
COMPLETION = _CHAT | {
    "object": "chat.completion",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Héllo"}}],
    "usage": {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5},
}
MESSAGE = {
    "id": "m",
    "type": "message",
    "role": "assistant",
    "model": CLAUDE,
    "content": [{"type": "text", "text": "Héllo"}],
    "usage": {"input_tokens": 3, "output_tokens": 2},
}
CHAT_STREAM = [
    *(
        f"data: {json.dumps(_CHAT | {'choices': [{'index': 0, 'delta': {'content': text}}]})}\n\n"
        for text in ("Hé", "llo")
    ),
    "data: [DONE]\n\n",
]
MESSAGE_STREAM = [
    f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n"
    for event in (
        {"type": "message_start", "message": MESSAGE | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": t}}
            for t in ("Hé", "llo")
        ),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_stop"},
    )
]


class Pieces(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, pieces):
        self.left = list(pieces)

    def __iter__(self):
        while self.left:
            if isinstance(piece := self.left.pop(0), Exception):
                raise piece
            yield piece.encode()

    async def __aiter__(self):
        for piece in self:
            yield piece


def streamed(pieces):
    return httpx2.Response(200, headers={"content-type": "text/event-stream"}, stream=pieces)


def serve(request):
    is_chat = request.url.path.endswith("/completions")
    if json.loads(request.content).get("stream"):
        return streamed(Pieces(CHAT_STREAM if is_chat else MESSAGE_STREAM))
    body = gzip.compress(json.dumps(COMPLETION if is_chat else MESSAGE).encode())
    headers = {"content-type": "application/json", "content-encoding": "gzip", "set-cookie": "cookie-value"}
    return httpx2.Response(200, headers=headers, stream=httpx2.ByteStream(body))


def offline(request):
    pytest.fail("a live call was made")


def client(kind, handler):
    http = httpx2.AsyncClient if kind.__name__.startswith("Async") else httpx2.Client
    return kind(
        api_key=KEY, base_url="http://mock.invalid/v1", http_client=http(transport=httpx2.MockTransport(handler))
    )


def chat(sdk, **more):
    return sdk.chat.completions.create(**{"model": GPT, "messages": ASKED, "temperature": 0} | more)


def with_openai(sdk):
    return chat(sdk).choices[0].message.content, "".join(
        part.choices[0].delta.content for part in chat(sdk, stream=True)
    )


async def with_async_openai(sdk):
    whole, stream = await chat(sdk), await chat(sdk, stream=True)
    return whole.choices[0].message.content, "".join([part.choices[0].delta.content async for part in stream])


def with_anthropic(sdk):
    whole = sdk.messages.create(model=CLAUDE, messages=ASKED, max_tokens=9)
    with sdk.messages.stream(model=CLAUDE, messages=ASKED, max_tokens=9) as stream:
        return whole.content[0].text, "".join(stream.text_stream)


async def with_async_anthropic(sdk):
    whole = await sdk.messages.create(model=CLAUDE, messages=ASKED, max_tokens=9)
    async with sdk.messages.stream(model=CLAUDE, messages=ASKED, max_tokens=9) as stream:
        return whole.content[0].text, await stream.get_final_text()


@pytest.mark.filterwarnings("ignore:The model .* is deprecated")
@pytest.mark.parametrize(
    ("kind", "use", "model", "reply", "stream"),
    [
        (openai.OpenAI, with_openai, GPT, COMPLETION, CHAT_STREAM),
        (openai.AsyncOpenAI, with_async_openai, GPT, COMPLETION, CHAT_STREAM),
        (anthropic.Anthropic, with_anthropic, CLAUDE, MESSAGE, MESSAGE_STREAM),
        (anthropic.AsyncAnthropic, with_async_anthropic, CLAUDE, MESSAGE, MESSAGE_STREAM),
    ],
)
def test_whole_and_streamed_replies_are_recorded_and_replayed(out, again, kind, use, model, reply, stream):
    def talk(sdk):
        said = use(sdk)
        return asyncio.run(said) if asyncio.iscoroutine(said) else said

    sent = []
    with recording(out, strict=True) as run:
        sdk = run.client(client(kind, lambda request: sent.append(json.loads(request.content)) or serve(request)))
        assert talk(sdk) == ("Héllo", "Héllo")
    whole, parts = events_of(out, "model_call")
    assert [whole["input"], parts["input"]] == sent
    assert (whole["output"], whole["usage"]) == (reply, reply["usage"])
    assert (parts["output"], parts["served"]) == ({"text": "Héllo", "stream": "".join(stream)}, model)
    assert "error" not in parts
    parameters = {"temperature": 0} if model == GPT else {"max_tokens": 9}
    described = {"requested": model, "served": model, "parameters": parameters}
    assert manifest_of(out)["models"]["main"].items() >= described.items()
    assert set(verdicts(out).values()) == {"admissible"}
    assert KEY.encode() not in content_of(out) and b"cookie-value" not in content_of(out)
    with replaying(out, again, accept="admissible") as run:
        assert talk(run.client(client(kind, offline))) == ("Héllo", "Héllo")
    assert talk(sdk) == ("Héllo", "Héllo")


def test_the_older_httpx_is_recorded_too(out, again):
    httpx = pytest.importorskip("httpx")

    def talk(run, handler):
        http = httpx.Client(transport=httpx.MockTransport(handler))
        return chat(run.client(openai.OpenAI(api_key=KEY, base_url="http://mock.invalid", http_client=http)))

    with recording(out) as run:
        first = talk(run, lambda _: httpx.Response(200, json=COMPLETION))
    with replaying(out, again) as run:
        assert talk(run, offline) == first


def test_a_stream_arrives_piece_by_piece_and_a_tool_may_be_called_in_the_middle(out, again):
    pieces = Pieces(CHAT_STREAM)

    def talk(run, handler):
        stream = chat(run.client(client(openai.OpenAI, handler)), stream=True)
        return run.tool(str.upper)(next(stream).choices[0].delta.content), len(pieces.left), stream

    with recording(out) as run:
        *seen, unfinished = talk(run, lambda _: streamed(pieces))
    assert (seen, events_of(out, "model_call")[0]["output"]["text"]) == (["HÉ", 2], "Hé")
    unfinished.close()
    with replaying(out, again) as run:
        assert talk(run, offline)[0] == "HÉ"


def test_retries_errors_and_broken_streams_replay_and_the_clients_entropy_is_harmless(out, again):
    def talk(sdk):
        chat(sdk)
        with pytest.raises(openai.BadRequestError, match="too long"):
            chat(sdk)
        with pytest.raises(openai.APITimeoutError):
            chat(sdk.with_options(max_retries=0))
        with pytest.raises((httpx2.ReadError, openai.APIConnectionError)):
            list(chat(sdk, stream=True))

    def handler(request):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    answers = [
        httpx2.Response(429, text="slow down", headers={"retry-after-ms": "1"}),
        httpx2.Response(200, json=COMPLETION),
        httpx2.Response(400, json={"error": {"message": "too long"}}),
        httpx2.ReadTimeout("late"),
        streamed(Pieces([CHAT_STREAM[0], httpx2.ReadError("cut")])),
    ]
    with recording(out) as run:
        talk(run.client(client(openai.OpenAI, handler)))
    errors = [event.get("error") for event in events_of(out, "model_call")]
    assert errors == ["HTTP 429", None, "HTTP 400", "ReadTimeout: late", "ReadError: cut"]
    (bypass,) = events_of(out, "entropy_bypass")
    assert (bypass["source"], bypass["site"].partition("/")[0], bypass["critical"]) == ("uuid.uuid4", "openai", False)
    with replaying(out, again) as run:
        talk(run.client(client(openai.OpenAI, offline)))


def test_another_request_diverges_through_the_client_and_a_live_replay_sends_it(out, again, tmp_path):
    with recording(out) as run:
        chat(run.client(client(openai.OpenAI, serve)))
    with pytest.raises(Diverged) as caught, replaying(out, again) as run:
        chat(run.client(client(openai.OpenAI, offline)), temperature=1)
    assert (caught.value.expected["input"]["temperature"], caught.value.found["input"]["temperature"]) == (0, 1)
    with replaying(out, tmp_path / "live", mode="live") as run:
        chat(run.client(client(openai.OpenAI, serve)), temperature=1)
    assert "replayed" not in events_of(tmp_path / "live", "model_call")[0]


def test_a_key_echoed_by_the_server_and_other_services_bodies_stay_out(out):
    with recording(out) as run:
        sdk = run.client(client(openai.OpenAI, lambda _: httpx2.Response(401, json={"error": f"bad key {KEY}"})))
        with pytest.raises(openai.AuthenticationError):
            chat(sdk)
        http = run.client(
            httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, text="body-value")))
        )
        assert http.get("http://user:password-value@crm.invalid/people?token=query-value").text == "body-value"
        with pytest.raises(RecordingError, match="not an OpenAI, Anthropic or httpx client"):
            run.client(object())
    assert KEY.encode() not in content_of(out) and b"-value" not in content_of(out)
    (read,) = events_of(out, "external_read")
    assert (read["service"], read["status"], read["request"]["path"]) == ("crm.invalid", 200, "/people")
