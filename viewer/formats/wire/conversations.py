"""Sorts model traffic into conversations by its history, and finds what each request adds to its own.

A request repeats its conversation, though it may trim, summarise or edit the older turns. In order of trust, it
continues a conversation whose last reply it names, whose last reply it echoes, or whose last request it starts with.
Any other request starts a new one. Conversations may follow one another or be interleaved.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from viewer.files.jsonforms import canonical
from viewer.formats.wire.chat import SYSTEM_ROLES, Said
from viewer.formats.wire.exchanges import Exchange

# Shorter ids, such as `call_0`, and shorter replies recur in unrelated conversations.
_UNIQUE_ID_LENGTH = 16
_UNIQUE_TEXT_LENGTH = 200


class Turn(NamedTuple):
    exchange: Exchange
    # The messages of its request that no earlier request or reply gave.
    new: list[Said]


class _Item(NamedTuple):
    """A call, a result or a text: what stays the same when a client echoes a reply in a layout of its own."""

    key: tuple[Any, ...]
    said: Said
    id: str | None = None

    @property
    def marks(self) -> list[Hashable]:
        """What to look it up by. A client may rewrite a call's arguments or its id, but hardly both."""
        return [self.key, (self.key[0], self.id)] if len(self.id or "") >= _UNIQUE_ID_LENGTH else [self.key]


class _Fit(NamedTuple):
    """How a request echoes a conversation's last item. The fields are in order of weight."""

    has_same_id: bool
    at: int
    is_whole: bool
    has_same_prompt: bool
    # How many items before it agree too.
    run: int


def _items(messages: Iterable[Said]) -> Iterator[_Item]:
    for said in messages:
        for result in said.results:
            yield _Item(("result", result.id or result.name), said, result.id)
        for call in said.calls:
            yield _Item(("call", call.name, canonical(call.arguments)), said, call.id)
        if said.parts and not said.calls and not said.results and said.role not in SYSTEM_ROLES:
            text = said.text
            yield _Item((said.role, text.strip() if isinstance(text, str) else canonical(text)), said)


class _Request:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.items = list(_items(exchange.history))
        self.keys = [item.key for item in self.items]
        # A hash for each length of its start.
        self.starts = list(accumulate(self.keys, lambda before, key: hash((before, key)), initial=0))
        prompts = [exchange.system, *(said for said in exchange.history if said.role in SYSTEM_ROLES)]
        self.prompts = [(canonical(said.text), said) for said in prompts if said]
        self.has_replies = any(said.role == "agent" for said in exchange.history)


class _Conversation:
    def __init__(self, request: _Request) -> None:
        self.turns: list[Turn] = []
        self.last = request
        self.first = request
        # The last request with its reply.
        self.tail: list[_Item] = []
        self.seen: set[Hashable] = set()
        self.marks: list[Hashable] = []

    def add(self, request: _Request, known: int) -> None:
        """`known` is how many of the request's items come before what it adds."""
        history = request.exchange.history
        last_known = request.items[known - 1].said if known else None
        start = next((at + 1 for at, said in enumerate(history) if said is last_known), 0)
        # Among the known turns, a summary or an edited prompt may still be new.
        new = {id(item.said) for item in request.items[:known] if _is_prompt(item) and item.key not in self.seen}
        new |= {id(said) for said in history[start:] if said.role not in SYSTEM_ROLES}
        prompts = [(key, said) for key, said in request.prompts if key not in self.seen]
        new |= {id(said) for _, said in prompts}
        added = [said for said in (request.exchange.system, *history) if said and id(said) in new]
        self.turns.append(Turn(request.exchange, added))
        self.last, self.tail = request, [*request.items, *_items(request.exchange.replies)]
        self.seen.update((item.key for item in self.tail), (key for key, _ in prompts))
        asked, answer = request.exchange.request.lenient(), request.exchange.response.lenient()
        self.marks = [
            *(self.tail[-1].marks if self.tail else ()),
            ("start", request.starts[-1]),
            ("reply", answer.text_at("id")),
            ("thread", _thread(request.exchange) if asked.has("conversation") else None),
        ]

    def echo(self, request: _Request, at: int) -> _Fit | None:
        """How well the request fits, if its item `at` is the echo of the last one here."""
        item, last = request.items[at], self.tail[-1]
        earlier = zip(reversed(request.items[:at]), reversed(self.tail[:-1]), strict=False)
        run = next((count for count, (a, b) in enumerate(earlier) if a.key != b.key), min(at, len(self.tail) - 1))
        is_whole = run == at == len(self.tail) - 1
        is_reply = last.said.role == "agent"
        if not is_whole and not _is_unique(item, last):
            # Examples that open every request can hold the same words as a reply.
            is_example = is_reply and not run and request.starts[at + 1 : at + 2] == self.first.starts[at + 1 : at + 2]
            is_familiar = all(one.key in self.seen for one in request.items[:at] if _is_prompt(one))
            is_long_fit = run >= 2 and request.keys[:1] == self.first.keys[:1]
            if is_example or not (is_familiar or is_long_fit) or not (is_reply or last.key[0] == "result" or run):
                return None
        # Without a reply between them, one more prompt may as well be another user's.
        if not is_reply and not request.has_replies and not self._is_repeated_by(request):
            return None
        return _Fit(item.id == last.id, at, is_whole, self._has_prompts_of(request), run)

    def restart(self, request: _Request, known: int) -> int | None:
        """How many items are known, if the request starts with the last one but does not echo its reply."""
        if not self._has_prompts_of(request):
            return None
        replies, following = self.tail[len(self.last.items) :], request.items[known:]
        echoed = list(takewhile(lambda item: item.said.role == "agent", following))
        if not echoed:
            # It asked again. An opening that was answered before is another conversation's.
            was_unfinished = self.last.has_replies or not self.last.exchange.is_whole
            return known if was_unfinished and not any(item.said.role == "agent" for item in following) else None
        # The client reworded the reply, mended its arguments, or made calls of its words.
        if list(map(_outline, echoed)) == list(map(_outline, replies)):
            return known + len(echoed)
        calls = [item for item in replies if item.key[0] == "call"]
        # It told the calls in words, as smolagents does.
        words = "".join(str(item.key[1]) for item in echoed if item.key[0] == "agent")
        if calls and all(call.key[1] in words for call in calls):
            return known + len(echoed)
        return None if calls else known

    def _has_prompts_of(self, request: _Request) -> bool:
        return all(key in self.seen for key, _ in request.prompts[:1])

    def _is_repeated_by(self, request: _Request) -> bool:
        return request.keys == self.last.keys and self._has_prompts_of(request)


def _is_prompt(item: _Item) -> bool:
    return item.key[0] not in ("agent", "call", "result")


def _outline(item: _Item) -> tuple[Any, ...]:
    return (*item.key[:2], item.id) if item.key[0] == "call" else item.key[:1]


def _is_unique(item: _Item, last: _Item) -> bool:
    if item.id:
        return item.id == last.id and len(item.id) >= _UNIQUE_ID_LENGTH
    return item.key[0] == "agent" and len(item.key[1]) >= _UNIQUE_TEXT_LENGTH


def _thread(exchange: Exchange) -> str | None:
    """The id of a conversation that the provider keeps."""
    thread = exchange.request.lenient()["conversation"]
    return thread.text() or thread.text_at("id")


class _Sorter:
    def __init__(self) -> None:
        self.conversations: list[_Conversation] = []
        self._by_mark: dict[Hashable, dict[_Conversation, None]] = {}

    def add(self, exchange: Exchange) -> None:
        request = _Request(exchange)
        conversation, known = self._named(exchange) or self._echoed(request) or self._restarted(request) or (None, 0)
        if conversation is None:
            self.conversations.append(conversation := _Conversation(request))
        for mark in conversation.marks:
            self._by_mark[mark].pop(conversation, None)
        conversation.add(request, known)
        for mark in conversation.marks:
            self._by_mark.setdefault(mark, {})[conversation] = None

    def _named(self, exchange: Exchange) -> tuple[_Conversation, int] | None:
        previous = exchange.request.lenient().text_at("previous_response_id")
        for mark in (("reply", previous), ("thread", _thread(exchange))):
            for conversation in self._by_mark.get(mark, ()) if mark[1] else ():
                return conversation, 0
        return None

    def _echoed(self, request: _Request) -> tuple[_Conversation, int] | None:
        places: dict[_Conversation, list[int]] = {}
        for at, item in enumerate(request.items):
            for conversation in {one: None for mark in item.marks for one in self._by_mark.get(mark, ())}:
                places.setdefault(conversation, []).append(at)
        fits = []
        for conversation, found in places.items():
            # Where an item recurs, the echo is where an untrimmed request would have it, or else one of the last.
            tried = [at for at in found if at == len(conversation.tail) - 1 or at in found[-3:]]
            if own := [fit for at in tried if (fit := conversation.echo(request, at))]:
                fits.append((max(own, key=lambda fit: (fit.is_whole, fit.has_same_id, fit.run, fit.at)), conversation))
        if not fits:
            return None
        fit, conversation = max(fits, key=lambda found: found[0])
        return conversation, fit.at + 1

    def _restarted(self, request: _Request) -> tuple[_Conversation, int] | None:
        for length in range(len(request.items), 0, -1):
            for conversation in self._by_mark.get(("start", request.starts[length]), ()):
                if (known := conversation.restart(request, length)) is not None:
                    return conversation, known
        return None


def conversations(exchanges: Iterable[Exchange]) -> list[list[Turn]]:
    """In the order that they began. Each turn's `new` and then its exchange's `replies` say everything once."""
    sorter = _Sorter()
    for exchange in exchanges:
        sorter.add(exchange)
    return [conversation.turns for conversation in sorter.conversations]
