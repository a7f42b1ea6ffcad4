"""What passed between an agent and its model, without what each call repeats."""

import json

from aspect_ci.agents.calls import Json
from aspect_ci.common.store import digest
from aspect_ci.common.text import without_surrogates
from aspect_ci.records.answer import Usage

MAX_SIZE = 8 << 20  # characters; later calls are listed without their text
_CONVERSATION = ("messages", "input")


class Transcript:
    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._known: set[str] = set()
        self._size = 0

    def _is_new(self, *parts: object) -> bool:
        before = len(self._known)
        self._known.add(digest(*parts))
        return len(self._known) > before

    def add(self, body: Json, reply: str, usage: Usage | None = None) -> None:
        sent: Json = {}
        for name, value in body.items():
            if name in _CONVERSATION and isinstance(value, list):
                sent[name] = [item for at, item in enumerate(value) if self._is_new(at, item)]
            elif self._is_new(name, value):
                sent[name] = value
        texts = {"sent": sent, "reply": reply}
        self._size += len(json.dumps(texts))
        if self._size > MAX_SIZE:
            texts = {"reply": "(left out: the transcript is full)"}
        self._calls.append(texts | {"tokens": usage and usage.model_dump()})

    def text(self, ending: str, output: str) -> str:
        whole = {"ending": ending, "calls": self._calls, "output": output.splitlines()}
        return without_surrogates(json.dumps(whole, indent=1, ensure_ascii=False))
