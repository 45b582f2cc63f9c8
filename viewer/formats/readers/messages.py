"""Plain messages of a model API or an agent toolkit: bare, with their request and response, or as HTTP exchanges."""

import re
from collections.abc import Iterator

from viewer.errors import TrajscopeError
from viewer.formats.draft import Draft
from viewer.formats.kit import chat_logs
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import opening_of

# Cline and its forks wrap the task in a tag, and unless native tool calling is on, write each call as XML in a reply.
_XML_CALL = re.compile(
    r"<(read_file|write_to_file|replace_in_file|apply_diff|execute_command|list_files|search_files|use_mcp_tool"
    r"|browser_action|ask_followup_question|attempt_completion)>\s*<\w+>"
)


def recognises(source: Source) -> Score:
    return Score.EMBEDDED.when(source.holds(chat_logs.messages_held))


def read(source: Source) -> Iterator[Draft]:
    for draft in chat_logs.read(source):
        if _has_calls_as_xml(draft):
            raise TrajscopeError(
                "is a Cline or Roo Code conversation with its calls written as XML, which is not read; "
                "turn on native tool calling there, and open the new task's api_conversation_history.json",
                str(source.location),
            )
        yield draft


def _has_calls_as_xml(draft: Draft) -> bool:
    replies = (event["text"] for event in draft.events if event["type"] == "message" and event.get("role") == "agent")
    return "<task>" in str(opening_of(draft)[1]) and any(_XML_CALL.search(str(text)) for text in replies)


READER = Reader(
    "messages", "OpenAI, Anthropic or Gemini messages", recognises, read, version="2", at_most=Score.EMBEDDED
)
