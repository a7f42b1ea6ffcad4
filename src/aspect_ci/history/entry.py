"""One nightly run, without its prompts and answers.

Stored entries open in every later release. A new field needs a default; any other change needs a
new `FORMAT` and a migration in `read_entries`.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, NonNegativeFloat, NonNegativeInt, model_validator

from aspect_ci.common.store import digest
from aspect_ci.records.base import Record
from aspect_ci.records.run import Observation, RuleCounts, Verdict

FORMAT = 2
_FORMAT_1 = {"format": 2, "scale": 1}  # all that an entry of that format needs
Score = Annotated[float, Field(ge=-1, le=1)]


class TaskState(Record):
    digest: str
    flaky: NonNegativeInt = 0  # tests that varied on the untouched repo


class Samples(Record):
    """One task's answers with the KB, which a pull request's base arm can pool."""

    inputs: str  # digest of the prompt, the model's settings, the tests and the code
    observations: tuple[Observation, ...]


class RuleState(Record):
    says: str
    digest: str  # of its words and its check
    baseline: RuleCounts
    kb: RuleCounts


class ModelState(Record):
    digest: str  # of its settings, its number of samples and the model that answered
    served_by: tuple[str, ...] = ()
    complete: bool  # few enough cells were missing to judge
    verdict: Verdict  # of `kb` against `baseline`
    scores: dict[str, tuple[Score, Score]]  # by task: the mean cell score in `baseline` and `kb`
    samples: dict[str, Samples] = {}  # by task
    rules: dict[str, RuleState] = {}  # by repo/id


class Entry(Record):
    format: Literal[2] = 2
    scale: Literal[1, 2] = 2  # as in a run; scores of different scales are never compared
    version: str
    created: AwareDatetime
    workflow: str  # the id of the workflow run; a later attempt replaces an earlier in the trend
    url: str = ""
    commit: str
    spent: NonNegativeFloat | None = None
    fresh: bool  # its answers were its own
    kb: str  # digest of the KBs and templates
    code: str  # digest of the repos, and of how their tests are run
    tasks: dict[str, TaskState]  # by repo/id
    pool: str = ""  # digest of all the tasks, where a night runs only some
    setup: str = ""  # digest of every input of the suite
    models: dict[str, ModelState]

    @model_validator(mode="after")
    def _scores_name_tasks(self) -> Self:
        if any(state.scores.keys() - self.tasks.keys() for state in self.models.values()):
            raise ValueError("a score names an unknown task")
        return self

    def inputs(self, model: str) -> dict[str, object]:
        """What a score depends on, by the name that reports use."""
        tasks = sorted((name, task.digest) for name, task in self.tasks.items())
        return {
            "KB": self.kb,
            "tasks": self.pool or tasks,
            "code": self.code,
            "model": self.models[model].digest,
        }

    def scores(self, model: str) -> dict[tuple[str, str], float]:
        """With the KB, by task and its digest: an edited task is another task."""
        scores = self.models[model].scores
        return {(name, self.tasks[name].digest): kb for name, (_, kb) in scores.items()}

    def _stored(self) -> dict[str, object]:
        found = self.model_dump(mode="json", exclude_defaults=True)
        return {"format": self.format, "scale": self.scale, **found}

    def file(self) -> tuple[str, bytes]:
        """Its name holds its content's hash, so that no entry ever replaces another."""
        data = json.dumps(self._stored(), separators=(",", ":")).encode() + b"\n"
        return f"runs/{self.created.astimezone(UTC):%Y/%m-%d-%H%M%S}-{digest(data)[:8]}.json", data


@dataclass(frozen=True)
class History:
    entries: tuple[Entry, ...] = ()  # oldest first
    unread: tuple[str, ...] = ()  # a sentence for each file that could not be read


def read_entries(folder: Path) -> History:
    """One damaged file never hides the rest."""
    entries, unread = [], []
    for file in sorted(folder.glob("runs/*/*.json")):
        name = file.relative_to(folder)
        try:
            data = json.loads(file.read_bytes())
            stored = data.get("format") if isinstance(data, Mapping) else None
            if isinstance(stored, int) and stored > FORMAT:
                unread.append(f"Left out {name}: format {stored} needs a newer aspect-ci.")
            else:
                entries.append(Entry.model_validate({**data, **_FORMAT_1} if stored == 1 else data))
        except (OSError, ValueError, RecursionError):
            unread.append(f"Left out {name}: it is damaged, or needs a newer aspect-ci.")
    entries.sort(key=lambda e: (e.created, sum(len(state.scores) for state in e.models.values())))
    latest = {entry.workflow: entry for entry in entries}
    return History(tuple(sorted(latest.values(), key=lambda entry: entry.created)), tuple(unread))
