"""All that a comparison leaves out. Whatever else is recorded counts. The manual's page on comparing lists the same."""

from viewer.model.event import AGENT_ROLES
from viewer.store.digests import BOOKKEEPING

# Of any event. `task` numbers the thread that made it.
EVENT_FIELDS = BOOKKEEPING | {"task"}
# A clock reads the time, and a bypass's note only explains it.
FIELDS_BY_TYPE = {"clock": {"value"}, "entropy_bypass": {"note"}}

# The model's words, which count only under `messages`. The calls in a reply are not words.
SPEAKERS = (*AGENT_ROLES, "reasoning")
WORDS_BY_TYPE = {"action": {"remarks"}, "compaction": {"summary"}}

# In a request to a model's API, and at the top of each message in it.
REQUEST_IDS = frozenset(
    {"user", "metadata", "safety_identifier", "prompt_cache_key", "previous_response_id", "conversation", "request_id"}
)
MESSAGE_IDS = frozenset({"id", "tool_call_id", "tool_use_id", "toolUseId", "call_id", "timestamp"})
# Anywhere in a model's reply, outside the arguments of its calls. The served model is compared as the event gives it.
REPLY_FIELDS = MESSAGE_IDS | {
    *("responseId", "request_id", "previous_response_id", "prompt_cache_key", "safety_identifier", "ResponseMetadata"),
    *("created", "created_at", "completed_at", "createTime", "metrics"),
    *("usage", "usageMetadata", "usage_metadata", "token_usage"),
    *("signature", "thoughtSignature", "encrypted_content", "obfuscation"),
    *("model", "modelVersion", "system_fingerprint"),
}

# The rest of `capture` tells how the run was recorded and kept, not what it did.
COMPARED_CAPTURE = ("boundaries", "profile")
