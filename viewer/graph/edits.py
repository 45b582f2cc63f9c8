"""Whether two sets of edits to one file leave it the same. The file itself is seldom recorded, so None is common."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from viewer.effects.effect import Edit

# Finding differences takes time by the square of the lines.
_MOST_DIFFED = 3000
_CONTEXT = 3


class Block(NamedTuple):
    """Neighbouring lines that changed, between the unchanged lines that the record shows around them."""

    above: tuple[str, ...]
    removed: tuple[str, ...]
    added: tuple[str, ...]
    below: tuple[str, ...]


def folded(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """An edit to text that an earlier one wrote becomes part of that one, and an edit that was undone is dropped."""
    kept: list[Edit] = []
    for edit in edits:
        holders = [at for at, earlier in enumerate(kept) if edit.before and edit.before in earlier.after]
        if edit.before and len(holders) == 1 and (earlier := kept[holders[0]]).after.count(edit.before) == 1:
            kept[holders[0]] = Edit(earlier.after.replace(edit.before, edit.after), earlier.before)
        else:
            kept.append(edit)
    return tuple(edit for edit in kept if edit.before != edit.after)


def blocks_of(edits: Iterable[Edit]) -> list[Block]:
    blocks = []
    for edit in edits:
        old, new = (tuple(text.removesuffix("\n").split("\n")) if text else () for text in (edit.before, edit.after))
        if max(len(old), len(new)) > _MOST_DIFFED:
            blocks.append(Block((), old, new, ()))
            continue
        for what, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if what != "equal":
                above = old[max(start - _CONTEXT, 0) : start]
                blocks.append(Block(above, old[start:end], new[new_start:new_end], old[end : end + _CONTEXT]))
    return blocks


def same_edits(a: Sequence[Edit], b: Sequence[Edit]) -> bool | None:
    """For edits that each say what they replaced, however much of the text around it they quote."""
    if sorted(a) == sorted(b):
        return True
    if _balance(a) != _balance(b):
        return False
    if len(a) == len(b) == 1 and (_is_within(a[0], b[0]) or _is_within(b[0], a[0])):
        return True
    in_a, in_b = (sorted(blocks_of(edits), key=lambda block: block[1:3]) for edits in (a, b))
    return (len(in_a) == len(in_b) and all(map(_is_same_block, in_a, in_b))) or None


def _balance(edits: Iterable[Edit]) -> Counter[str]:
    """The characters gained and lost. Edits that differ in this cannot leave the same text."""
    balance: Counter[str] = Counter()
    for edit in edits:
        balance.update(edit.after)
        balance.subtract(edit.before or "")
    return balance


def _is_within(narrow: Edit, wide: Edit) -> bool:
    if not (narrow.before and wide.before) or wide.before.count(narrow.before) != 1:
        return False
    return wide.before.replace(narrow.before, narrow.after) == wide.after


def _is_same_block(a: Block, b: Block) -> bool:
    """The same lines in another place are another change, and added lines have no place but their neighbours."""
    around = [*zip(a.above[::-1], b.above[::-1], strict=False), *zip(a.below, b.below, strict=False)]
    # An edit that quotes nothing around what it replaces was accepted only because that occurs once.
    is_unique = any(map(str.strip, a.removed)) and not ((a.above or a.below) and (b.above or b.below))
    is_placed = is_unique or any(mine.strip() for mine, _ in around)
    return (a.removed, a.added) == (b.removed, b.added) and is_placed and all(x == y for x, y in around)
