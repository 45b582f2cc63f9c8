"""What the verb in a name suggests. It is the last resort, and whatever comes of it is uncertain."""

import re
from functools import lru_cache

from viewer.effects.effect import Kind

_VERBS = {
    Kind.READ: "get read view show describe fetch retrieve load lookup look check inspect status logs cat extract "
    "diff track",
    Kind.SEARCH: "search find list ls ps query grep glob scan browse",
    Kind.WRITE: "write create add set update edit modify change put post insert append save store book cancel refund "
    "send pay charge transfer approve reject enable disable toggle move rename copy cp upload apply patch merge "
    "comment close reset restart start stop suspend resume assign schedule return exchange issue deploy publish push "
    "scale sync grant revoke reply email notify",
    Kind.DELETE: "delete remove rm rmi drop destroy erase purge prune wipe truncate terminate uninstall",
    Kind.RUN: "run execute exec invoke build compile",
    Kind.TEST: "test",
    Kind.INSTALL: "install",
    Kind.NETWORK: "download http",
    Kind.DELEGATE: "ask delegate handoff escalate spawn",
    Kind.SUBMIT: "submit finish",
    Kind.NONE: "think calculate compute multiply divide subtract sum say sleep wait",
}
_KIND_OF = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def kind_of_verb(word: str) -> Kind | None:
    return _KIND_OF.get(word.lower())


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:200])]


@lru_cache(maxsize=1024)
def kind_of_name(name: str) -> Kind | None:
    words = words_of(name)
    if words[:2] == ["transfer", "to"]:
        return Kind.DELEGATE
    # "issue" and "comment" are as often the noun, as in `issue_read`.
    ordered = sorted(words, key=lambda word: word in ("issue", "comment", "status", "store", "book", "email"))
    return next(filter(None, map(kind_of_verb, ordered)), None)
