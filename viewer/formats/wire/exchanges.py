"""One request to a model with its reply: OpenAI chat and Responses, Anthropic, Gemini and Bedrock Converse."""

from dataclasses import dataclass
from typing import Any

from viewer.files.location import Location
from viewer.files.splitting import Split
from viewer.files.storage import Storage
from viewer.formats.node import Node
from viewer.formats.source import Log, Source
from viewer.formats.wire import streams
from viewer.formats.wire.chat import Call, Said, is_message, messages_in, read_message
from viewer.formats.wire.settings import sampling
from viewer.formats.wire.toolkits import read_turns
from viewer.model.manifest import Json
from viewer.text.model_urls import model_in_url

_HISTORY_KEYS = ("messages", "input", "contents", "conversation", "conversations", "traj", "history", "trajectory")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
# Gemini and Converse keep their sampling parameters a level down.
_PARAMETER_GROUPS = ("inferenceConfig", "generationConfig", "generation_config")


@dataclass(eq=False)
class Exchange:
    request: Node
    # Put together, if it was streamed. Absent if none was recorded.
    response: Node
    url: str
    # The request's messages as they were sent, and what they say.
    messages: list[Node]
    history: list[Said]
    # The system prompt, where it is sent apart from the messages.
    system: Said | None
    replies: list[Said]
    # False for a stream that is cut off or damaged.
    is_whole: bool = True

    @property
    def requested(self) -> str | None:
        return self.request.lenient().first("model", "modelId").text() or model_in_url(self.url)

    @property
    def parameters(self) -> Json | None:
        request = self.request.lenient()
        own = request.without("modelId", "toolConfig", "requestMetadata", *_SYSTEM_KEYS, *_PARAMETER_GROUPS)
        choice = {"toolConfig": request["toolConfig"].without("tools") or None}
        return sampling(own, choice, request.get_first(*_PARAMETER_GROUPS))

    @property
    def tools(self) -> Any:
        request = self.request.lenient()
        return request.get_first("tools", "functions") or request["toolConfig"].get("tools")

    @property
    def sent(self) -> list[Any]:
        """The whole input, with the system prompt as its first message."""
        system = self.request.lenient().get_first(*_SYSTEM_KEYS)
        return [*([{"role": "system", "content": system}] if system else ()), *(one.value for one in self.messages)]


def messages_of(request: Node) -> list[Node]:
    """Empty if it is not a request to a model."""
    if not isinstance(request.value, dict):
        return []
    for key in _HISTORY_KEYS:
        if (
            request.has(key)
            and isinstance((items := request[key].parsed()).value, list)
            and any(map(is_message, items))
        ):
            return list(items)
    return []


def prompt_of(request: Node) -> list[Node]:
    """The one message of a Responses request whose input is plain text."""
    given = request.lenient()["input"]
    return [request["input"].holding({"role": "user", "content": given.value})] if given.text() else []


def read_exchange(request: Node, response: Node, messages: list[Node], url: str = "") -> Exchange:
    is_whole = True
    if _is_stream(response):
        body, is_whole = streams.joined(response)
        response = response.holding(body)
    given = request.lenient().first(*_SYSTEM_KEYS)
    prompt = {"role": "system", "content": (given["parts"] or given).value}
    system = read_message(request.first(*_SYSTEM_KEYS).holding(prompt)) if given.value else None
    history = [said for message in messages for said in read_turns(message)]
    replies = [said for message in messages_in(response) for said in read_turns(message)]
    _pair_by_name([*history, *replies])
    return Exchange(request, response, url, messages, history, system, replies, is_whole)


def exchange_of(request: Any, reply: Any, url: str = "") -> Exchange | None:
    """The same from bodies that lie in no log, as values or as text. None if it is not a request to a model."""
    nowhere = Location("")
    blank = Node(Source(Log(Storage(), nowhere, nowhere), nowhere, Split()), None, None)
    asked = blank.holding(request).parsed()
    messages = messages_of(asked) or (prompt_of(asked) if asked.has("model") and "embeddings" not in url else [])
    return read_exchange(asked, blank.holding(reply).parsed(), messages, url) if messages else None


def _is_stream(response: Node) -> bool:
    """Also where a log keeps the events as a list of their data."""
    first = next(iter(response.lenient()), None)
    is_listed = first and (first.get("type") == "message_start" or first.get("object") == "chat.completion.chunk")
    return bool(is_listed) or streams.is_stream(response.value)


def _pair_by_name(conversation: list[Said]) -> None:
    """Gives a result that has only a name the id of the first waiting call of that name."""
    waiting: list[Call] = []
    for said in conversation:
        for at, result in enumerate(said.results):
            if result.id is None and (call := next((call for call in waiting if call.name == result.name), None)):
                waiting.remove(call)
                said.results[at] = result._replace(id=call.id)
        waiting = list(said.calls) or waiting
