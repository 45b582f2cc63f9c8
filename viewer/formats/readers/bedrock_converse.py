"""Amazon Bedrock's Converse API: messages, requests, HTTP logs and model invocation logs."""

from viewer.formats.kit import chat_logs
from viewer.formats.node import Node
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source


def _is_ours(entry: Node) -> bool:
    messages = chat_logs.messages_held(entry)
    if any(block.has("toolUse") or block.has("toolResult") for message in messages for block in message["content"]):
        return True
    request = next(filter(None, map(chat_logs.request_in, chat_logs.records_in(entry))), None) if messages else None
    return request is not None and bool(
        request.body.first("modelId", "inferenceConfig")
        or "/converse" in request.url
        or request.entry.get("schemaType") == "ModelInvocationLog"
    )


def recognises(source: Source) -> Score:
    return Score.LIKELY.when(source.holds(_is_ours))


READER = Reader(
    "bedrock-converse", "Amazon Bedrock Converse messages", recognises, chat_logs.read, at_most=Score.LIKELY
)
