"""Which reader takes a file or a set of files: the best score wins, and a tie is reported."""

from collections.abc import Iterator, Sequence

from viewer.files.compression import plain_name
from viewer.files.location import Location
from viewer.formats import registry
from viewer.formats.reader import Folder, FolderLog, Reader, Score
from viewer.formats.source import CLOSE_LOOK, GLANCE, Source
from viewer.model.problem import Problem
from viewer.text import listed


def best_reader(candidates: Sequence[Reader], source: Source, problems: list[Problem]) -> Reader | None:
    failures: dict[Problem, None] = {}
    for source.horizon in (GLANCE, CLOSE_LOOK):
        scores, best = [], Score.NONE
        for reader in candidates:
            scores.append(_score(reader, source, failures) if reader.at_most >= best else Score.NONE)
            best = max(best, scores[-1])
        if best >= Score.MARKED or len(source.head()) < GLANCE:
            break
    source.horizon = CLOSE_LOOK
    problems += failures
    if not best:
        return None
    winner, *others = (reader for reader, score in zip(candidates, scores, strict=True) if score == best)
    if others:
        problems.append(Problem(str(source.location), None, _tie(winner, others)))
    return winner


def byte_takers(candidates: Sequence[Reader], file: Location, head: bytes, problems: list[Problem]) -> list[Reader]:
    """The readers that want a file unparsed."""
    takers, name = [], plain_name(file.name).lower()
    for reader in candidates:
        try:
            takers += [reader] if reader.takes_bytes and reader.takes_bytes(name, head) else []
        except Exception as error:
            problems.append(Problem(str(file), None, failure(reader, error)))
    return takers


def _score(reader: Reader, source: Source, failures: dict[Problem, None]) -> Score:
    try:
        answer = reader.recognises(source)
        if isinstance(answer, Score):
            return answer
        return (Score.MARKED if reader in registry.BUILT_IN else Score.CLAIMED) if answer else Score.NONE
    # One reader's failure must not keep a file from the others.
    except Exception as error:
        failures[Problem(str(source.location), None, failure(reader, error))] = None
        return Score.NONE


def folder_logs(folder: Folder, format: str | None, problems: list[Problem]) -> Iterator[tuple[Reader, FolderLog]]:
    """The logs that are made of several files. No file is in two of them."""
    claims: list[tuple[Reader, FolderLog]] = []
    named = registry.reader_named(format) if format else None
    indivisible = (one for one in registry.BUILT_IN if one is not named and one.folders and one.folders.is_indivisible)
    for reader in [named, *indivisible] if named else registry.readers():
        try:
            claims += [(reader, log) for log in (reader.folders.find(folder) if reader.folders else ()) if log.score]
        except Exception as error:
            problems.append(Problem(str(folder.root), None, failure(reader, error)))
    taken: dict[str, tuple[Reader, Score]] = {}
    for reader, log in sorted(claims, key=lambda claim: (claim[0] is not named, -claim[1].score)):
        names = [log.prefix + member for member in log.members]
        rival, score = next((taken[name] for name in names if name in taken), (None, Score.NONE))
        if rival is None:
            taken |= dict.fromkeys(names, (reader, log.score))
            yield reader, log
        elif score == log.score and rival is not reader and not named:
            place = folder.root / log.prefix[:-1] if log.prefix else folder.root
            problems.append(Problem(str(place), None, _tie(rival, [reader])))


def _tie(winner: Reader, others: list[Reader]) -> str:
    names = listed([reader.name for reader in others])
    return f"was read as {winner.name}, but fits {names} as well; name the format to read it otherwise"


def failure(reader: Reader, error: Exception) -> str:
    return f"the {reader.name} reader failed ({type(error).__name__}: {error}); please report this as a bug"
