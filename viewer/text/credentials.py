"""Which names hold credentials: the one list, for the recorder, the readers and exports.

It runs inside a recorded script, so it uses only the standard library.
"""

import re
from functools import lru_cache

# As in API_KEY_PROD or password2.
_VARIANT = r"(?:[_-]?\d{1,3}|[_-](?:prod|production|dev|staging|old|new|base|value|backup|primary|secondary))?"
NAME = (
    r"(?:pass(?:word|wd|phrase)|[_-]pwd|(?:db|user|admin|root|smtp|sql|redis)[_-]?pass|secret"
    rf"|(?:api|access|secret|private|signing|account|subscription|encryption)[_-]?key|api key){_VARIANT}"
)
# These also name ordinary things, such as a lexer's token, so their value must look like a secret too.
LOOSE_NAME = (
    r"(?:token|credentials?|authorization|cookie|api[_-]?keys|secrets|passwords|auth(?<![a-z]auth)|pass(?<![\w-]pass)"
    rf"|(?-i:_KEY(?<!PUBLIC_KEY))){_VARIANT}"
)
LOOKS_SECRET = r"(?=[^\s\"']{0,200}?[A-Za-z])(?=[^\s\"']{0,200}?\d|[^\s\"']{16})[^\s\"']{6}"

_LONGEST_ENDING = 36
_SURE = re.compile(rf"(?i){NAME}$")
_LOOSE = re.compile(rf"(?i){LOOSE_NAME}$")
# Loose in running text, and sure as the whole name of a field.
_SURE_FIELD = re.compile(r"(?i)(?:(?:access|refresh|auth|api|session|security)[_-]?token|authorization|cookie)$")
_ORDINARY = re.compile(r"(?i)(?:eos|bos|pad|unk|page|next|continuation|pagination)[_-]?token$")
# Among settings and variables these are credentials. Among data they are as often a record's key.
_SETTING = re.compile(r"(?i)(?:[_-]key|(?-i:^KEY)|key[_-]id|headers?|(?:^|[_-])(?:pat|dsn))$")
_MENTIONED = re.compile(rf"(?i){NAME}|authorization|cookie|credentials?(?!_scope)")
_UNBROKEN_AND_NO_WORD = re.compile(r"(?![^\W\d_]+$)(?=.*[^\W\d_])\S{8,}")


def is_sure_name(name: str) -> bool:
    return bool(_SURE.search(name[-_LONGEST_ENDING:]) or _SURE_FIELD.search(name[-_LONGEST_ENDING:]))


@lru_cache(maxsize=4096)
def may_hold_credential(name: str) -> bool:
    ending = name[-_LONGEST_ENDING:]
    return is_sure_name(ending) or bool(_LOOSE.search(ending) and not _ORDINARY.search(ending))


def is_credential(name: str, text: str) -> bool:
    """Whether a field of this name, holding this text, is one."""
    if not text or not may_hold_credential(name):
        return False
    start = text[:200]
    return is_sure_name(name) or bool(re.search(LOOKS_SECRET, start) or _UNBROKEN_AND_NO_WORD.fullmatch(start))


@lru_cache(maxsize=4096)
def is_credential_setting(name: str) -> bool:
    """For a setting, variable or header, which is judged by its name alone."""
    return may_hold_credential(name) or _SETTING.search(name) is not None


@lru_cache(maxsize=4096)
def mentions_credential(name: str) -> bool:
    """Also such as `client_secret_json`."""
    return is_credential_setting(name) or _MENTIONED.search(name) is not None
