"""When two steps count as the same, as one key for each step."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from heapq import heappop, heappush

from viewer.graph.masks import MaskingDigester
from viewer.model.matching import Mask
from viewer.model.matching import Matching as Matching
from viewer.model.matching import MatchRule as MatchRule
from viewer.model.run import Run
from viewer.model.transcript import DIGEST_BYTES, StepFlag, Steps, digest_at
from viewer.store.events import read_all
from viewer.store.index import index_events

_REFUSED = StepFlag.REFUSED.value
_SILENCE = bytes(DIGEST_BYTES)


def masked_steps(run: Run, masks: tuple[Mask, ...]) -> Steps:
    return _reindexed(run, masks) if masks else run.transcript.steps


@lru_cache(maxsize=16384)
def _reindexed(run: Run, masks: tuple[Mask, ...]) -> Steps:
    return index_events(read_all(run.transcript), run.provenance.artifacts, MaskingDigester(masks)).transcript.steps


def _cells(column: bytes) -> list[bytes]:
    return [column[start : start + DIGEST_BYTES] for start in range(0, len(column), DIGEST_BYTES)]


def step_keys(steps: Steps, rule: MatchRule) -> list[bytes]:
    if rule is MatchRule.TOOL and not steps.are_replies:
        return [name.encode("utf-8", "surrogatepass") for name in steps.names]
    keys = _cells(steps.action_digests)
    if rule is MatchRule.ACTION or steps.are_replies:
        return keys
    refusals = (b"!" if flags & _REFUSED else b"" for flags in steps.flags)
    keys = list(map(b"".join, zip(keys, _cells(steps.result_digests), refusals, strict=False)))
    return list(map(bytes.__add__, keys, _cells(steps.message_digests))) if rule is MatchRule.MESSAGES else keys


def end_key(steps: Steps, rule: MatchRule) -> bytes:
    """Under `messages`, what is said after the last result can still part two runs."""
    is_compared = rule is MatchRule.MESSAGES and not steps.are_replies
    return digest_at(steps.message_digests, len(steps) + 1) if is_compared else b""


class Cursor:
    """Walks a run's steps, offering all the calls of a batch at once, since they have no order."""

    __slots__ = ("_batch", "_has_messages", "_next", "keys", "offers", "round", "taken")

    def __init__(self, steps: Steps, rule: MatchRule) -> None:
        self.keys = step_keys(steps, rule)
        self._batch = steps.batch
        self._has_messages = rule is MatchRule.MESSAGES and not steps.are_replies
        self._next = 0
        # The steps that can come next, by key.
        self.offers: dict[bytes, list[int]] = {}
        self.taken: list[int] = []
        # Goes up whenever there are new offers.
        self.round = 0
        self._refill()

    def _refill(self) -> None:
        self.round += 1
        first = self._next + 1
        while self._next < len(self.keys) and self._batch[self._next] == first:
            self.offers.setdefault(self.keys[self._next], []).append(self._next + 1)
            self._next += 1
        if self._has_messages and self._next > first:
            said = b"".join(
                key[-DIGEST_BYTES:] for key in self.keys[first - 1 : self._next] if key[-DIGEST_BYTES:] != _SILENCE
            )
            self._offer_with(said or _SILENCE)

    def _offer_with(self, said: bytes) -> None:
        """What was said before a batch goes with whichever of its calls is taken first."""
        waiting = sorted(step for steps in self.offers.values() for step in steps)
        self.offers = {}
        self.round += 1
        for step in waiting:
            self.offers.setdefault(self.keys[step - 1][:-DIGEST_BYTES] + said, []).append(step)

    def take(self, key: bytes) -> int:
        steps = self.offers[key]
        self.taken.append(steps.pop(0))
        if not steps:
            del self.offers[key]
        if not self.offers:
            self._refill()
        elif self._has_messages and not key.endswith(_SILENCE):
            self._offer_with(_SILENCE)
        return self.taken[-1]

    def rest(self) -> list[int]:
        """The steps not taken yet, in recorded order."""
        waiting = sorted(step for steps in self.offers.values() for step in steps)
        return [*waiting, *range(self._next + 1, len(self.keys) + 1)]


def take_common(cursors: Sequence[Cursor], rank: Callable[[bytes], int]) -> Iterator[list[int]]:
    """Takes each call that all the runs can make next, lowest rank and key first, and gives each run's step for it."""
    while True:
        fewest = min((cursor.offers for cursor in cursors), key=len)
        waiting = sorted((rank(key), key) for key in fewest if all(key in cursor.offers for cursor in cursors))
        if not waiting:
            return
        # A batch is ranked once, not again after each of its calls.
        rounds = [cursor.round for cursor in cursors]
        while waiting and rounds == [cursor.round for cursor in cursors]:
            key = heappop(waiting)[1]
            yield [cursor.take(key) for cursor in cursors]
            if all(key in cursor.offers for cursor in cursors):
                heappush(waiting, (rank(key), key))
