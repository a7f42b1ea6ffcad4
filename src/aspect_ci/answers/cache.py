"""Stored answers, and which of them a run may use."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from aspect_ci.answers import prices
from aspect_ci.answers.endpoint import endpoint_for, located
from aspect_ci.answers.request import AskSettings, Request
from aspect_ci.common.errors import Unavailable
from aspect_ci.common.store import Store, digest, write_atomically
from aspect_ci.common.sweep import remove_older
from aspect_ci.records.answer import Answer, Prompt
from aspect_ci.records.base import Record
from aspect_ci.records.model import ModelSpec

# Long enough to run a failed job again; short enough that the next night starts anew.
RESUME_WITHIN = timedelta(hours=12)
KEEP = timedelta(days=30)


class _Entry(Record):
    answer: Answer
    run: str


class _Serving(Record):
    """The model that last answered to a name."""

    served_by: str


class AnswerCache:
    def __init__(self, settings: AskSettings) -> None:
        self._settings = settings
        self.folder = settings.cache / "answers"
        self._entries = Store(self.folder / "texts", _Entry)
        self._serving = Store(self.folder / "models", _Serving)
        self._unfinished = self.folder / "unfinished"  # a file for each such fresh run
        self._run = secrets.token_hex(8)
        self._writing = False
        self._addresses: dict[ModelSpec, str] = {}
        self.resumed: set[str] = set()

    def by_model(self, requests: list[Request]) -> dict[ModelSpec, dict[str, Request]]:
        """The distinct requests, by model and key."""
        groups: dict[ModelSpec, dict[str, Request]] = {}
        seen = set()
        for request in requests:
            if (key := self.key(request)) not in seen:
                seen.add(key)
                groups.setdefault(request.model, {})[key] = request
        return groups

    def key(self, request: Request) -> str:
        model = request.model
        return digest(
            self._address(model),
            model.max_tokens,
            model.effort,
            _fingerprint(request.prompt),
            request.brief or request.later_messages,
            request.cell.sample,
        )

    def find(self, model: ModelSpec, requests: Mapping[str, Request]) -> dict[str, Answer]:
        """The stored answers that are recent enough and all come from the same model."""
        with self.disk():
            serving = self._serving.get(self._address(model))
        served_by = serving.served_by if serving else ""
        found, priced = {}, located(model, self._settings.env)
        for key in requests:
            if answer := self._usable(key):
                served_by = served_by or answer.served_by
                if answer.served_by in ("", served_by):
                    found[key] = _reused(priced, answer)
        return found

    def begin_writing(self) -> None:
        """Proves, before anything is paid for, that answers can be kept."""
        if not self._writing:
            with self.disk():
                write_atomically(self._unfinished / self._run, b"unfinished\n")
                if not self._settings.fresh:
                    (self._unfinished / self._run).unlink()
            self._writing = True

    def put(self, key: str, answer: Answer) -> None:
        with self.disk():
            self._entries.put(key, _Entry(answer=answer, run=self._run))

    def now_serving(self, model: ModelSpec, served_by: str) -> None:
        with self.disk():
            self._serving.put(self._address(model), _Serving(served_by=served_by))

    def finish(self) -> None:
        """The run has all its answers, so the next fresh run must ask for its own."""
        for run in (self._run, *self.resumed) if self._settings.fresh else ():
            with self.disk():
                (self._unfinished / run).unlink(missing_ok=True)
        if self._writing:
            files = filter(Path.is_file, self.folder.rglob("*"))
            remove_older(files, max(KEEP, self._settings.max_age))

    @contextmanager
    def disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(
                f"Can't keep answers in {self.folder}: {error.strerror}. The run stopped, so as "
                "not to pay for answers it would lose. Fix that folder, or set ASPECT_CI_CACHE."
            ) from error

    def _address(self, model: ModelSpec) -> str:
        if model not in self._addresses:
            endpoint = endpoint_for(model, self._settings.env)
            self._addresses[model] = digest(endpoint.api, endpoint.url, model.model)
        return self._addresses[model]

    def _usable(self, key: str) -> Answer | None:
        with self.disk():
            entry = self._entries.get(key)
        if entry is None or entry.answer.created is None:
            return None
        age = datetime.now(UTC) - entry.answer.created
        if age > self._settings.max_age:
            return None
        if self._settings.fresh:
            if age > RESUME_WITHIN or not (self._unfinished / entry.run).exists():
                return None
            self.resumed.add(entry.run)
        return entry.answer


@lru_cache(maxsize=256)
def _fingerprint(prompt: Prompt) -> str:
    return hashlib.sha256(prompt.text.encode(errors="surrogatepass")).hexdigest()


def _reused(model: ModelSpec, answer: Answer) -> Answer:
    """Arms are compared at uncached prices, which must be today's for stored answers too."""
    _, today = prices.costs_of(model, answer)
    billed = answer.cost if answer.cost is not None or not model.price else today
    return answer.model_copy(update={"reused": True, "uncached_cost": today, "cost": billed})
