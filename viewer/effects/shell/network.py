"""Programs that reach other machines."""

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Thing
from viewer.effects.shell.files import copy
from viewer.effects.shell.invocation import Handler, Invocation, each
from viewer.effects.shell.line import Word

_CURL_DATA = "-d -F --data --data-raw --data-binary --data-urlencode --data-ascii --form --json"
_CURL_VALUED = (
    f"{_CURL_DATA} -T --upload-file -o --output -X --request -H --header -u --user -A --user-agent -e --referer -b "
    "--cookie -c --cookie-jar -m --max-time --connect-timeout -w --write-out -x --proxy --retry --retry-delay --url "
    "-D --dump-header -r --range -K --config --cacert --cert --key --resolve --max-redirs -C --limit-rate"
)
_WGET_VALUED = "-O -o -P -T -t -U --output-document --post-data --post-file --header --user-agent --timeout --tries"
_SSH_VALUED = "-i -p -P -o -l -L -R -D -F -J -e -w -c -W --exclude --include"


def _saved_name(url: Word) -> Word:
    return url._replace(text=paths.base_name(url.text.partition("?")[0]))


def _curl(call: Invocation) -> None:
    options = call.options(_CURL_VALUED)
    data, uploads = options.values(_CURL_DATA), options.values("-T --upload-file")
    for word in data:
        before, at, file = word.text.partition("@")
        if at and (not before or before.endswith("=")):
            uploads.append(word._replace(text=file.partition(";")[0]))
    call.touches(Kind.READ, uploads)
    urls = options.operands + options.values("--url")
    for url in urls:
        if url.text.startswith("file:"):
            call.touches(Kind.READ, [url])
        else:
            call.reaches(url, sends=bool(data or uploads or url.substitutions))
    saved = options.values("-o --output") + (list(map(_saved_name, urls)) if options.has("-O --remote-name") else [])
    call.touches(Kind.WRITE, saved, manner=Manner.WHOLE)


def _wget(call: Invocation) -> None:
    options = call.options(_WGET_VALUED)
    call.touches(Kind.READ, options.values("--post-file"))
    for url in options.operands:
        call.reaches(url, sends=options.has("--post-data --post-file --body-data") or bool(url.substitutions))
    with call.inside(options.value("-P")):
        saved = options.values("-O --output-document") or map(_saved_name, options.operands)
        call.touches(Kind.WRITE, [] if options.has("--spider") else saved, manner=Manner.WHOLE)


def _connect(call: Invocation) -> None:
    options = call.options(_SSH_VALUED, stops=True)
    hosts = [word for word in options.operands if not word.text.startswith(("@", "+"))]
    if hosts and not (call.name in ("nc", "ncat") and options.has("-l")):
        call.reaches(hosts[0], sends=call.given is not None)
    if call.name == "ssh":
        call.touches(Kind.READ, options.values("-i"))
    if call.name == "ssh" and hosts[1:]:
        call.names(Kind.RUN, " ".join(word.text for word in hosts[1:]), note="it runs on the other machine")


def _transfer(call: Invocation) -> None:
    options = call.options(_SSH_VALUED if call.name == "scp" else "-e --exclude --include")
    *sources, destination = options.operands or [Word(".")]
    if not any(paths.is_remote(word.text) for word in options.operands):
        copy(call)
    elif paths.is_remote(destination.text):
        call.touches(Kind.READ, [word for word in sources if not paths.is_remote(word.text)])
        call.reaches(destination, sends=True)
    else:
        for source in filter(lambda word: paths.is_remote(word.text), sources):
            call.reaches(source)
        call.touches(Kind.WRITE, [destination._replace(is_literal=False)], manner=Manner.WHOLE)
    if options.has("--delete") and paths.is_remote(destination.text):
        call.shell.add(Effect(Kind.DELETE, destination.text, False, Thing.RECORD, note="whatever the source lacks"))
    elif options.has("--delete"):
        call.touches(Kind.DELETE, [Word(f"{destination.text}/$(rsync)", False)], note="whatever the source lacks")


HANDLERS: dict[str, Handler] = {
    "curl": _curl,
    "wget": _wget,
    **each("ssh sftp ftp telnet nc ncat netcat ping dig nslookup host traceroute nmap", _connect),
    **each("scp rsync", _transfer),
}
