"""The clients of databases, containers and cloud services, which act on things kept elsewhere."""

from itertools import takewhile

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Thing
from viewer.effects.shell.invocation import Handler, Invocation, each
from viewer.effects.shell.line import Word
from viewer.effects.sql import sql_effects
from viewer.effects.verbs import kind_of_verb

_SERVICE_VALUED = "-n -f -o -l -R --namespace --context --profile --region --project --output --repo --title --body"
_LOCAL_CLIENTS = frozenset({"docker", "podman", "docker-compose", "systemctl"})
# After their "run" or "exec" comes a command of its own, whose words are no verbs of the client.
_RUNS_COMMANDS = frozenset({"docker", "podman", "docker-compose", "kubectl"})
_DEEPEST_VERB = 4
_ON_RECORDS = (Kind.WRITE, Kind.DELETE, Kind.READ, Kind.SEARCH)
_OWN_VERBS = {"down": Kind.DELETE, "rb": Kind.DELETE, "mb": Kind.WRITE}
_BUCKET_COPIES = frozenset({"cp", "mv", "sync", "rsync"})
_REDIS = {
    Kind.DELETE: {"del", "unlink", "flushall", "flushdb", "hdel", "srem", "zrem"},
    Kind.WRITE: {"set", "mset", "hset", "lpush", "rpush", "sadd", "zadd", "incr", "decr", "expire"},
    Kind.READ: {"get", "mget", "hget", "hgetall", "lrange", "smembers", "ttl", "info", "ping"},
    Kind.SEARCH: {"keys", "scan"},
}


def _database(call: Invocation) -> None:
    options = call.options("-c -e -f -h -U -u -d -P --command --execute --host --file")
    statements = options.values("-c -e --command --execute")
    if call.name in ("sqlite3", "duckdb"):
        statements += options.operands[1:]
    for address in options.values("-h --host") + [word for word in options.operands[:1] if "://" in word.text]:
        call.reaches(address)
    scripts = [call.text_of(file) or "" for file in options.values("-f --file")]
    for effect in sql_effects(";".join([word.text for word in statements] + scripts) or call.input_text or ""):
        call.shell.add(effect)


def _redis(call: Invocation) -> None:
    options = call.options("-h -p -a -n -u --user --pass")
    for address in options.values("-h -u"):
        call.reaches(address)
    verb, *keys = [word.text for word in options.operands[:2]] or [""]
    kind = next((kind for kind, verbs in _REDIS.items() if verb.lower() in verbs), None)
    if kind:
        call.shell.add(Effect(kind, " ".join(["redis", *keys]), False, Thing.RECORD))
    else:
        call.names(Kind.RUN, f"{call.name} {verb}".strip(), note="its inside is not known")


def _service(call: Invocation) -> None:
    """Its subcommands say what it does."""
    operands = call.options(_SERVICE_VALUED).operands[:6]
    words = [word.text for word in operands]
    own = words[:_DEEPEST_VERB]
    if call.name in _RUNS_COMMANDS:
        own = list(takewhile(lambda word: word not in ("run", "exec"), own))
    at, kind = next(((at, kind) for at, word in enumerate(own) if (kind := _kind_of(word)) in _ON_RECORDS), (0, None))
    copied = operands[at + 1 :] if kind and words[at] in _BUCKET_COPIES else []
    if len(copied) > 1 and any("://" in word.text for word in copied):
        _bucket_copy(call, copied)
        return
    if call.name not in _LOCAL_CLIENTS:
        _reaches_service(call, sends=kind is Kind.WRITE)
    if kind:
        call.shell.add(Effect(kind, " ".join([call.name, *words[:at], *words[at + 1 :]]), False, Thing.RECORD))
    else:
        call.names(Kind.RUN, " ".join([call.name, *words[:2]]), note="its inside is not known")


def _kind_of(word: str) -> Kind | None:
    return Kind.WRITE if word in _BUCKET_COPIES else _OWN_VERBS.get(word) or kind_of_verb(word.partition("-")[0])


def _reaches_service(call: Invocation, sends: bool) -> None:
    host, of = ("github.com", Thing.HOST) if call.name == "gh" else (call.name, Thing.NAME)
    manner = Manner.SEND if sends else None
    call.shell.add(Effect(Kind.NETWORK, host, False, of, manner, note="its settings choose the host"))


def _bucket_copy(call: Invocation, places: list[Word]) -> None:
    *sources, destination = places
    local = [word for word in sources if not paths.is_remote(word.text)]
    call.touches(Kind.READ, local)
    _reaches_service(call, sends=bool(local))
    if paths.is_remote(destination.text):
        call.shell.add(Effect(Kind.WRITE, destination.text, False, Thing.RECORD))
    else:
        call.touches(Kind.WRITE, [destination._replace(is_literal=False)], manner=Manner.WHOLE)


HANDLERS: dict[str, Handler] = {
    **each("sqlite3 duckdb psql mysql mariadb", _database),
    **each("redis-cli valkey-cli", _redis),
    **each("gh glab aws gcloud gsutil az kubectl helm terraform docker podman docker-compose systemctl", _service),
}
