"""The model that a URL names, as Gemini, Vertex, Bedrock and Azure have it. Only the standard library is used."""

import re
from urllib.parse import quote, unquote

_NAMED = re.compile(
    r"/(?:models|tunedModels|endpoints)/([^/:]+)(?::|%3A)\w*(?:[cC]ontents?|[pP]redict|Tokens)\b"
    r"|/model/(.+)/(?:converse|invoke)[a-z-]*(?:\?|$)"
    r"|/openai/deployments/([^/]+)/"
)


def model_in_url(url: str) -> str | None:
    named = _NAMED.search(url)
    return unquote(named[named.lastindex or 0]) if named else None


def with_model(url: str, model: str) -> str:
    if not (named := _NAMED.search(url)):
        return url
    start, end = named.span(named.lastindex or 0)
    return url[:start] + quote(model, safe="@") + url[end:]
