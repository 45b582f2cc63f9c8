"""Names runs and tasks by what tells them apart."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from viewer.graph.tree import Tree
from viewer.model.run import Run
from viewer.text import one_line

_BREAK = re.compile(r"[-_/ ·|\]]+")
_LONGEST = 28
_SHORTEST_HINT = 8


def without_shared(texts: Sequence[str]) -> list[str]:
    """Without the words at the beginning and the end that they all share."""
    if len(set(texts)) < 2:
        return list(texts)
    head = os.path.commonprefix(list(texts))
    breaks = [found.end() for found in _BREAK.finditer(head)]
    start = next((end for end in reversed(breaks) if all(_stands_alone(text[end:]) for text in texts)), 0)
    tail = os.path.commonprefix([text[start:][::-1] for text in texts])[::-1]
    cut = len(tail) - found.start() if (found := _BREAK.search(tail)) and found[0] != "]" else 0
    shortened = [text[start : len(text) - cut] for text in texts]
    return shortened if all(shortened) else list(texts)


def _stands_alone(name: str) -> bool:
    """In a sentence, neither the "3" of "trial 3" nor the "a" of "run-a" reads as a name."""
    return len(name) > 1 and not name.isdigit()


def told_apart(texts: Sequence[str], limit: int) -> list[str]:
    """Cut to `limit`, so that texts which differ still do: the part that they share gives way first."""
    names = {text: one_line(text, limit) for text in sorted(texts)}
    alike: dict[str, list[str]] = defaultdict(list)
    for text, name in names.items():
        alike[name].append(text)
    for group in (group for group in alike.values() if len(group) > 1):
        hint = one_line(group[0], max(limit // 3, _SHORTEST_HINT))
        shared = len(os.path.commonprefix(group))
        breaks = [found.end() for found in _BREAK.finditer(group[0], max(shared - limit // 3, 0), shared)]
        start = breaks[-1] if breaks else shared
        rests = [text[start:] for text in group]
        room = limit - len(hint)
        cut = told_apart(rests, room) if start and room >= 2 * _SHORTEST_HINT else [one_line(r, room) for r in rests]
        if len(set(cut)) < len(group):
            cut = [f"{one_line(rest, max(room - 2, 1))} {number}" for number, rest in enumerate(rests, 1)]
        names |= {text: hint + rest for text, rest in zip(group, cut, strict=True)}
    return [names[text] for text in texts]


def shortened(texts: Sequence[str], limit: int) -> list[str]:
    """Texts that are too long lose what they all share, and are then cut so that they still differ."""
    return told_apart(without_shared(texts) if any(len(text) > limit for text in texts) else texts, limit)


def task_names(trees: Sequence[Tree], limit: int = 60) -> dict[Tree, str]:
    titles = [tree.title for tree in trees]
    if any(len(title) > limit // 2 for title in titles):
        titles = without_shared(titles)
    return dict(zip(trees, told_apart(titles, limit), strict=True))


def run_names(runs: Sequence[Run], limit: int = 60) -> dict[Run, str]:
    """For runs of any tasks. Those of one task need no more than tells them apart."""
    if len({run.summary.task_key for run in runs}) == 1:
        return short_names(runs)
    labels = shortened([run.label for run in runs], limit)
    models = defaultdict(set)
    for run, label in zip(runs, labels, strict=True):
        models[label].add(run.summary.model)
    return {
        run: f"{label} · {bare_model(run)}" if len(models[label]) > 1 and run.summary.model else label
        for run, label in zip(runs, labels, strict=True)
    }


def bare_model(run: Run) -> str:
    """Without its provider."""
    return one_line((run.summary.model or "").rpartition("/")[2], 80)


def short_names(runs: Sequence[Run], clean: Callable[[str], str] = str) -> dict[Run, str]:
    """By model where logs differ in that, and by what is left of the label. `clean` sees a text before it is cut.

    A recording keeps its label, which its maker chose.
    """
    models = [clean(run.summary.model or "") for run in runs]
    if not (all(models) and len(set(models)) > 1 and all(run.provenance.reader for run in runs)):
        return _by_label(runs, clean, _LONGEST)
    distinct = sorted(set(models))
    bare = [model.rpartition("/")[2] or model for model in distinct]
    shown = told_apart(bare if len(set(bare)) == len(bare) else distinct, _LONGEST)
    names: dict[Run, str] = {}
    for model, name in zip(distinct, shown, strict=True):
        own = [run for run, its in zip(runs, models, strict=True) if its == model]
        labels = _by_label(own, clean, _LONGEST // 2)
        names |= {run: f"{name} · {labels[run]}" if len(own) > 1 else name for run in own}
    return {run: names[run] for run in runs}


def _by_label(runs: Sequence[Run], clean: Callable[[str], str], limit: int) -> dict[Run, str]:
    labels = told_apart(without_shared([clean(run.label) for run in runs]), limit)
    repeated = {label for label, times in Counter(labels).items() if times > 1}
    return {
        run: label + (f"@{run.content_sha256[:6]}" if label in repeated else "")
        for run, label in zip(runs, labels, strict=True)
    }
