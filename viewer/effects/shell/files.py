"""Programs that read, search, write and remove files."""

import re
from functools import partial

from viewer.effects import paths
from viewer.effects.effect import Edit, Kind, Manner, Thing, not_understood
from viewer.effects.patches import patch_effects, read_patch
from viewer.effects.shell.bash import with_c_escapes
from viewer.effects.shell.invocation import Handler, Invocation, Stream, each, split_options
from viewer.effects.shell.line import Word

_HERE = Word(".")
_GREP_VALUED = (
    "-e -f -m -A -B -C -d -D --regexp --file --max-count --after-context --before-context --context --include "
    "--exclude --exclude-dir"
)
_RIPGREP_VALUED = f"{_GREP_VALUED} -g -t -T -j -M -r -E --glob --iglob --type --type-not --max-depth --replace --sort"
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_IN_PLACE = re.compile(r"-[nErsuz]*i(.*)|--in-place(?:=(.*))?", re.DOTALL)
_SED_ACTS = re.compile(r"(?:^|[\d$/;{])[gip]{0,3} ?[wWe] +[^\s/;]*[\w./-]+$", re.MULTILINE)
_AWK_ACTS = re.compile(r'system *\(|\bprintf?\b[^;}\n]{0,200}(?:>|\|) *"')
# Options that take a value, for programs whose operands are files to read.
_READERS = {
    "": "tac rev less more bat wc file stat md5sum sha1sum sha256sum sha512sum shasum cksum strings zcat cmp comm "
    "hexdump expand readlink pdftotext objdump nm ldd",
    "-n -c --lines --bytes": "head tail",
    "-b -n -s -w -v -i": "nl",
    "-d -f -c -b -w -s": "cut paste fold fmt column base64",
    "-l -s -c -g -N -A -t -j": "xxd od",
    "-U -C -x -I -L --label --exclude": "diff",
}


def _read(valued: str, call: Invocation) -> None:
    call.touches(Kind.READ, [word for word in call.options(valued).operands if not word.text.startswith("+")])


def _cat(call: Invocation) -> Stream | None:
    options = call.options()
    call.touches(Kind.READ, options.operands)
    if options.given:
        return None
    texts = [call.text_of(file) for file in options.operands]
    return call.given if not texts else None if None in texts else Stream("".join(filter(None, texts)))


def _echo(call: Invocation) -> Stream | None:
    words = [word.text for word in call.arguments]
    flags = words.pop(0) if words and re.fullmatch("-[neE]+", words[0]) else ""
    if words and re.fullmatch(r"(?:COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT", words[0]):
        call.names(Kind.SUBMIT, "answer")
    text = " ".join(words) + ("" if "n" in flags else "\n")
    is_known = all(word.is_literal for word in call.arguments)
    return Stream(with_c_escapes(text) if "e" in flags else text) if is_known else None


def _printf(call: Invocation) -> Stream | None:
    if not call.arguments or not all(word.is_literal for word in call.arguments):
        return None
    form, *values = (word.text for word in call.arguments)
    form = with_c_escapes(form)
    if "%" not in form:
        return Stream(form)
    return Stream("".join(form.replace("%s", value) for value in values)) if form in ("%s", "%s\n") else None


def _list(valued: str, call: Invocation) -> Stream:
    call.touches(Kind.SEARCH, call.options(valued).operands or [_HERE], Thing.FOLDER)
    return Stream()


def _grep(call: Invocation) -> None:
    is_recursive_by_default = call.name in ("rg", "ag", "ack", "fd")
    options = call.options(_RIPGREP_VALUED if is_recursive_by_default else _GREP_VALUED)
    places = options.operands if options.has("-e -f --regexp --file --files") else options.operands[1:]
    is_recursive = options.has("-r -R --recursive") or (is_recursive_by_default and call.given is None)
    call.touches(Kind.SEARCH, places or ([_HERE] if is_recursive else []))


def _find(call: Invocation) -> Stream:
    words = [word for word in call.arguments if word.text not in ("-L", "-H", "-P")]
    texts = [word.text for word in words]
    first_test = next((at for at, text in enumerate(texts) if text.startswith(("-", "(", "!"))), len(texts))
    folders = words[:first_test] or [_HERE]
    call.touches(Kind.SEARCH, folders, Thing.FOLDER)
    names = [texts[at + 1] for at, text in enumerate(texts[:-1]) if text in ("-name", "-iname")]
    is_plain = {"-not", "!", "-prune", "-path", "-regex", "-empty"}.isdisjoint(texts)
    # Where the tests are more than names, no pattern says which files are meant.
    names = names if is_plain and names else ["$(find)"]
    found = [Word(f"{folder.text}/**/{name}", False) for folder in folders[:8] for name in names[:8]]
    if "-delete" in texts:
        call.touches(Kind.DELETE, found)
    for at in [at for at, text in enumerate(texts) if text in _FIND_RUNS][:8]:
        end = next((end for end in range(at, len(texts)) if texts[end] in (";", "+")), len(texts))
        for match in found:
            call.shell.call([filled(word, "{}", match) for word in words[at + 1 : end]], None)
    return Stream(names=found[0] if len(found) == 1 else None)


def filled(word: Word, placeholder: str, value: Word) -> Word:
    return Word(word.text.replace(placeholder, value.text, 4), False) if placeholder in word.text else word


def _sed(call: Invocation) -> None:
    in_place, rest = None, []
    for word in call.arguments:
        if in_place is None and (in_place := _IN_PLACE.fullmatch(word.text)):
            continue
        # BSD sed takes the backup's suffix as a word of its own, usually an empty one.
        if word.text or in_place is None:
            rest.append(word)
    options = split_options(rest, "-e -f -l --expression --file")
    has_script = options.has("-e -f --expression --file")
    files = options.operands if has_script else options.operands[1:]
    script = options.values("-e --expression") if has_script else options.operands[:1]
    if in_place is None:
        call.touches(Kind.READ, files)
        if any(_SED_ACTS.search(word.text) for word in script):
            call.shell.add(not_understood("the sed script writes or runs something itself", "sed"))
        return
    for file in files if (suffix := in_place[1] or in_place[2]) else ():
        _copied(call, file, file._replace(text=file.text + suffix))
    call.touches(Kind.WRITE, files, manner=Manner.EDIT, note="sed " + "\n".join(word.text for word in script))


def _awk(call: Invocation) -> None:
    options = call.options("-F -v -f -i")
    program = [] if options.has("-f") else options.operands[:1]
    files = [word for word in options.operands[len(program) :] if "=" not in word.text]
    if any(word.text == "inplace" for word in options.values("-i")):
        call.touches(Kind.WRITE, files, manner=Manner.EDIT)
    else:
        call.touches(Kind.READ, files)
    if program and _AWK_ACTS.search(program[0].text):
        call.shell.add(not_understood("the awk program writes or runs something itself", "awk"))


def _query(call: Invocation) -> None:
    options = call.options("--arg --argjson --indent")
    files = options.operands[1 + len(options.values("--arg --argjson")) :]
    if options.has("-i --inplace"):
        call.touches(Kind.WRITE, files[-1:], manner=Manner.EDIT)
    else:
        call.touches(Kind.READ, files)


def _sort(call: Invocation) -> None:
    options = call.options("-k -t -o -S -T --output" if call.name == "sort" else "-f -s -w")
    inputs = options.operands if call.name == "sort" else options.operands[:1]
    call.touches(Kind.READ, inputs)
    call.touches(Kind.WRITE, options.values("-o --output") + options.operands[len(inputs) :], manner=Manner.WHOLE)


def _tee(call: Invocation) -> Stream | None:
    options = call.options()
    edits = () if call.input_text is None else (Edit(call.input_text),)
    manner = Manner.APPEND if options.has("-a --append") else Manner.WHOLE
    call.touches(Kind.WRITE, options.operands, manner=manner, edits=edits)
    return call.given


def _remove(call: Invocation) -> None:
    options = call.options("-n -s" if call.name == "shred" else "")
    is_folder = call.name == "rmdir" or options.has("-r -R --recursive")
    call.touches(Kind.DELETE, options.operands, Thing.FOLDER if is_folder else Thing.FILE)


def _make(of: Thing, manner: Manner, valued: str, call: Invocation) -> None:
    call.touches(Kind.WRITE, call.options(valued).operands, of, manner)


def _permit(call: Invocation) -> None:
    # A mode such as -x looks like an option.
    words = [word for word in call.arguments if not re.fullmatch(r"-[Rvfch]+|--\S+", word.text)]
    call.touches(Kind.WRITE, words[1:], manner=Manner.PERMISSIONS)


def _copied(call: Invocation, source: Word, destination: Word) -> None:
    if not paths.is_device(destination.text):
        is_certain = destination.is_literal
        effect = call.place.at(Kind.WRITE, destination.text, is_certain, manner=Manner.COPY)
        call.shell.add(effect._replace(source=call.place.target(source.text)))


def copy(call: Invocation) -> None:
    options = call.options("-t -S -m -o -g --target-directory --suffix --exclude --include")
    folder = options.value("-t --target-directory")
    *sources, destination = [*options.operands, folder] if folder else options.operands or [_HERE]
    is_into = bool(folder) or len(sources) > 1 or call.place.is_folder(destination.text)
    for source in sources:
        path = destination
        if (is_into or paths.is_pattern(source.text)) and not options.has("-T"):
            path = Word(f"{path.text}/{paths.base_name(source.text)}", path.is_literal and source.is_literal)
        if call.name not in ("mv", "ln"):
            call.touches(Kind.READ, [source])
        _copied(call, source, path)
        if call.name == "mv":
            call.touches(Kind.DELETE, [source])


def _dd(call: Invocation) -> None:
    for word in call.arguments:
        key, _, path = word.text.partition("=")
        if key == "if":
            call.touches(Kind.READ, [word._replace(text=path)])
        elif key == "of":
            call.touches(Kind.WRITE, [word._replace(text=path)], manner=Manner.EDIT)


def _edit(call: Invocation) -> None:
    call.touches(Kind.WRITE, call.options("-c -p").operands[-1:], manner=Manner.EDIT, note=call.input_text or "")


def apply_patch(call: Invocation, text: str | None, strip: Word | None, is_reversed: bool = False) -> None:
    if text is None:
        call.shell.add(call.place.at(Kind.WRITE, "", manner=Manner.EDIT, note="the patch's text was not recorded"))
        return
    level = int(strip.text) if strip and re.fullmatch("[0-9]{1,3}", strip.text) else None
    files = read_patch(text, level)
    for file in files if is_reversed else ():
        file.path, file.old_path = file.old_path, file.path
        file.hunks = [[{"+": "-", "-": "+"}.get(line[0], " ") + line[1:] for line in hunk] for hunk in file.hunks]
    for effect in patch_effects(files, call.place):
        call.shell.add(effect)


def _patch(call: Invocation) -> None:
    options = call.options("-p -i -d -o -F --strip --input --directory")
    source = options.value("-i --input") or next(iter(options.operands[1:]), None)
    text = call.text_of(source) if source else call.input_text
    call.touches(Kind.READ, [source] if source else [])
    if options.has("--dry-run --check"):
        return
    if named := options.values("-o") or options.operands[:1]:
        edits = tuple(edit for file in read_patch(text or "") for edit in file.edits)
        call.touches(Kind.WRITE, named, manner=Manner.EDIT, edits=() if options.has("-R --reverse") else edits)
        return
    with call.inside(options.value("-d --directory")):
        apply_patch(call, text, options.value("-p --strip"), options.has("-R --reverse"))


def _apply_patch(call: Invocation) -> None:
    apply_patch(call, call.arguments[0].text if call.arguments else call.input_text, None)


def _unpacks(call: Invocation, archive: list[Word], folder: Word | None) -> None:
    call.touches(Kind.READ, archive)
    note = "the archive's contents were not recorded"
    call.touches(Kind.WRITE, [Word((folder or _HERE).text, False)], Thing.FOLDER, Manner.EDIT, note=note)


def _tar(call: Invocation) -> None:
    first = [word._replace(text="-" + word.text) if word.text[:1] != "-" else word for word in call.arguments[:1]]
    options = split_options(first + call.arguments[1:], "-f -C --file --directory --exclude")
    archive = options.values("-f --file")
    if options.has("-x --extract"):
        _unpacks(call, archive, options.value("-C --directory"))
    elif options.has("-c -r -u --create"):
        with call.inside(options.value("-C --directory")):
            call.touches(Kind.READ, options.operands)
        call.touches(Kind.WRITE, archive, manner=Manner.WHOLE)
    else:
        call.touches(Kind.READ, archive)


def _zip(call: Invocation) -> None:
    options = call.options("-d -x" if call.name == "unzip" else "-x")
    if call.name == "zip":
        call.touches(Kind.READ, options.operands[1:])
        call.touches(Kind.WRITE, options.operands[:1], manner=Manner.WHOLE)
    elif options.has("-l -p -t"):
        call.touches(Kind.READ, options.operands[:1])
    else:
        _unpacks(call, options.operands[:1], options.value("-d"))


def _gzip(call: Invocation) -> None:
    options = call.options()
    call.touches(Kind.READ, options.operands)
    for file in [] if options.has("-c -l -t --stdout") else options.operands:
        is_undoing = call.name == "gunzip" or options.has("-d")
        made = file.text.removesuffix(".gz") if is_undoing else file.text + ".gz"
        call.touches(Kind.WRITE, [file._replace(text=made)], manner=Manner.WHOLE)
        call.touches(Kind.DELETE, [] if options.has("-k --keep") else [file])


HANDLERS: dict[str, Handler] = {
    **{name: partial(_read, valued) for valued, names in _READERS.items() for name in names.split()},
    **each("ls dir", partial(_list, "-I -w --ignore")),
    **each("tree du", partial(_list, "-L -I -P -d --max-depth")),
    **each("grep egrep fgrep zgrep rg ag ack fd", _grep),
    **each("sed gsed", _sed),
    **each("awk gawk mawk", _awk),
    **each("jq yq", _query),
    **each("sort uniq", _sort),
    **each("rm rmdir unlink shred trash", _remove),
    **each("chmod chown chgrp", _permit),
    **each("cp mv ln install", copy),
    **each("ed ex", _edit),
    **each("apply_patch applypatch", _apply_patch),
    **each("zip unzip", _zip),
    **each("gzip gunzip", _gzip),
    "cat": _cat,
    "echo": _echo,
    "printf": _printf,
    "find": _find,
    **each("tee sponge", _tee),
    "touch": partial(_make, Thing.FILE, Manner.TOUCH, "-d -t -r"),
    "mkdir": partial(_make, Thing.FOLDER, Manner.TOUCH, "-m"),
    "truncate": partial(_make, Thing.FILE, Manner.EDIT, "-s -r --size"),
    "dd": _dd,
    "patch": _patch,
    "tar": _tar,
}
