"""Lists a run's models as it calls them."""

from typing import Any

from viewer.record.session import Session
from viewer.record.values import Json, plain


def declare_model(session: Session, name: str, identity: Json, parameters: Json) -> str:
    """The name it is listed under. A second model behind one wrapper is listed under the name requested."""
    with session.lock:
        models = session.manifest["models"]
        if name in models and models[name].get("requested") != identity.get("requested"):
            name = identity.get("requested") or name
        if name not in models:
            models[name] = identity | {"parameters": plain(parameters)}
            session.save()
        return name


def describe_reply(reply: Any) -> Json:
    def stated(name: str) -> Any:
        return reply.get(name) if isinstance(reply, dict) else getattr(reply, name, None)

    found = {
        "served": stated("model") or stated("model_version") or stated("modelVersion"),
        "fingerprint": stated("system_fingerprint"),
    }
    described: Json = {name: value for name, value in found.items() if value and isinstance(value, str)}
    usage = plain(stated("usage") or stated("usageMetadata"))
    return described | {"usage": usage} if usage and isinstance(usage, dict) else described
