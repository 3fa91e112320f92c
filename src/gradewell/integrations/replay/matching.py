"""Finds the baseline's reply to a request. Each reply is given at most once."""

import re
from collections import defaultdict
from typing import NamedTuple

from gradewell.integrations.replay.diff import divergence_from, nearest_to
from gradewell.integrations.replay.requests import normal_request, server_state_in
from gradewell.records.cassette import MARK, Cassette, RecordedCall, mark_of
from gradewell.records.divergence import Divergence
from gradewell.records.secrets import Hider, known_secrets, secrets_in
from gradewell.records.values import Fields, json_bytes


class _Unused(NamedTuple):
    key: bytes
    call_ids: list[str]
    call: RecordedCall


class Match(NamedTuple):
    call: RecordedCall
    reply: str
    """With its credentials put back."""


class Miss(NamedTuple):
    request: Fields
    reason: str | None = None
    """Why an equal call of the baseline does not answer it. None if there is no such call."""
    had_failed: bool = False


class Matcher:
    """The calls of one cassette that are still unused."""

    def __init__(self, cassette: Cassette) -> None:
        self._cassette, self._marks = cassette, set(cassette.marks)
        self._unused: dict[int, _Unused] = {}
        self._places: defaultdict[bytes, list[int]] = defaultdict(list)
        for place, call in enumerate(cassette.calls):
            normal = normal_request(call.request)  # not kept, since it copies the whole history
            self._unused[place] = _Unused(normal.key, normal.call_ids, call)
            self._places[normal.key].append(place)
        self._secrets: dict[str, str] = {}
        """By its mark, each credential of the cassette that this process has seen too."""

    def take(self, request: Fields) -> Match | Miss:
        normal = normal_request(request := self._marked(request))
        if reason := server_state_in(request["body"]):
            return Miss(request, f"{reason}, so it is never replayed")
        places, miss = self._places[normal.key], Miss(request)
        for place in places:
            _, call_ids, call = self._unused[place]
            if call.reply is None:
                reason = "failed in the baseline" if call.failed else "has no whole reply on record"
            elif not self._marks.intersection(MARK.findall(call.reply)) <= self._secrets.keys():
                reason = "has a reply that held a credential, which was not kept"
            elif _quotes_any(call.reply, set(call_ids) - set(normal.call_ids)):
                reason = "has a reply that quotes the id of one of the baseline's tool calls"
            else:
                # The failures before it were tries of the same call.
                for used in [p for p in places if p < place and self._unused[p].call.failed]:
                    self._drop(used)
                self._drop(place)
                return Match(call, self._restored(call.reply))
            miss = Miss(request, reason, miss.had_failed or call.failed)
        return miss

    def explain(self, miss: Miss, number: int) -> Divergence:
        if miss.reason:
            return Divergence(number, miss.reason)
        if unused := [each.call.request for each in self._unused.values()]:
            old, new = map(normal_request, (nearest_to(miss.request, unused), miss.request))
            return divergence_from(old.fields, new.fields, number)
        if self._cassette.calls:
            return Divergence(number, "is one more than the baseline made")
        return Divergence(number, "is new: the baseline has no call for this trial")

    def _drop(self, place: int) -> None:
        self._places[self._unused.pop(place).key].remove(place)

    def _marked(self, request: Fields) -> Fields:
        """The request with the same credentials hidden as in the cassette."""
        if not self._marks:
            return request
        if len(self._secrets) < len(self._marks):
            seen = {*(known := known_secrets()), *secrets_in(json_bytes(request), known)}
            self._secrets |= {mark: s for s in seen if (mark := mark_of(s)) in self._marks}
        marked: Fields = Hider(self._secrets.values(), mark_of).copy(request, [])
        return marked

    def _restored(self, reply: str) -> str:
        return MARK.sub(lambda mark: self._secrets.get(mark[0], mark[0]), reply)


def _quotes_any(reply: str, ids: set[str]) -> bool:
    quoted = (each for each in ids if each in reply)
    return any(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", reply, re.ASCII) for each in quoted)
