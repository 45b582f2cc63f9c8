"""Gets cards for the rows: small ones at once, large ones from a worker process, one at a time."""

from collections.abc import Callable
from functools import partial

from viewer.errors import TrajscopeError
from viewer.gui.kit.jobs import Job, Jobs
from viewer.gui.kit.widgets import size_text
from viewer.model.run import Run
from viewer.present.cards import Card, TooLarge, read_card
from viewer.present.passages import Look, Passage

_BYTES_AT_ONCE = 400_000
_KEPT_CARDS = 60
_KEPT_BYTES = 200_000_000
# A run, an event's position, and whether the whole event is wanted.
Key = tuple[Run, int, bool]


class CardLoader:
    def __init__(self, jobs: Jobs, in_sight: Callable[[], list[Key]], arrived: Callable[[Key], None]) -> None:
        self._jobs, self._in_sight, self._arrived = jobs, in_sight, arrived
        self._cards: dict[Key, Card] = {}
        self._waiting: dict[Key, None] = {}
        self._job: Job | None = None

    def has(self, key: Key) -> bool:
        return key in self._cards

    def card(self, key: Key) -> Card:
        """The card, or one that stands in until `arrived` is called."""
        if key in self._cards:
            return self._cards[key]
        try:
            return self._keep(key, read_card(*key, _BYTES_AT_ONCE))
        except TrajscopeError as error:
            return _unreadable(str(error))
        except TooLarge:
            self._waiting[key] = None
            if self._job not in self._jobs.running:
                self._start(key)
            return Card("", f"Reading an event of {size_text(key[0].transcript.lengths[key[1]])}…")

    def _keep(self, key: Key, card: Card) -> Card:
        self._cards[key] = card
        while len(self._cards) > _KEPT_CARDS or (self._size() > _KEPT_BYTES and len(self._cards) > 1):
            del self._cards[next(iter(self._cards))]
        return card

    def _size(self) -> int:
        return sum(len(passage.data) for card in self._cards.values() for passage in card.passages)

    def _start(self, key: Key) -> None:
        done = partial(self._take, key)
        self._job = self._jobs.start(
            "Reading", lambda job: job.call(read_card, *key), done, failed=lambda message: done(_unreadable(message))
        )

    def _take(self, key: Key, card: Card) -> None:
        self._keep(key, card)
        self._waiting = {other: None for other in self._in_sight() if other in self._waiting and other != key}
        if self._waiting:
            self._start(next(iter(self._waiting)))
        self._arrived(key)


def _unreadable(message: str) -> Card:
    return Card("", "This event cannot be read", passages=[Passage.of_text("", Look.PROSE, message)], tone="bad")
