"""`run.json`: everything that is needed to render a run's reports again.

Stored runs open in every later release. A new field needs a default; any other change needs a
new `FORMAT` and a migration in `load_run`.
"""

import json
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from aspect_ci.common.errors import InputError
from aspect_ci.records.answer import Usage
from aspect_ci.records.base import CellId, Record
from aspect_ci.records.migrations import run_from_format_1
from aspect_ci.records.rules import Compliance, Edit

FORMAT = 2

Status = Literal[
    "resolved",
    "unresolved",
    "catastrophic",
    "timeout",
    "no_edit",
    "bad_edit",
    "truncated",
    "missing",
]
Verdict = Literal["better", "worse", "equivalent", "inconclusive"]
Cause = Literal["score", "breaks", "guards", "rule"]
Finding = Literal[
    "now_followed", "no_longer_followed", "already_followed", "ignored", "not_exercised", "unclear"
]
RuleChange = Literal["added", "changed", "removed", "kept", "unknown"]
UNUSABLE: tuple[Status, ...] = ("no_edit", "bad_edit", "truncated")


class FirstTry(Record):
    """How a cell stood before its repair turns."""

    status: Status
    fixed: NonNegativeInt
    broken: NonNegativeInt


class SkillUse(Record):
    loaded: bool
    wanted: bool | None = None  # whether the request is one that it is for; None if no rule says


class Cell(Record):
    repo: str
    task: str
    model: str
    arm: str
    sample: PositiveInt
    status: Status
    reason: str = ""
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    failures: dict[str, str] = {}  # test id to message, for broken tests and targets that fail
    tokens: Usage | None = None
    cost: NonNegativeFloat | None = None
    uncached_cost: NonNegativeFloat | None = None
    reused: bool = False
    served_by: str = ""
    lines_added: NonNegativeInt = 0
    lines_removed: NonNegativeInt = 0
    files_changed: NonNegativeInt = 0
    dropped: tuple[str, ...] = ()  # edits to tests or test settings that were not applied
    diff: str = ""
    answer: str = ""
    prompt: tuple[str, ...] = ()  # keys of `Run.texts`; joined, they are the prompt
    turns: NonNegativeInt = 1  # model calls
    first_try: FirstTry | None = None  # only for a model with repair turns
    kb_seen: bool | None = None  # agents: whether the arm's KB text reached the model
    # Agents: whether text that the other arm of its contrast lacks reached the model. For an arm
    # in several contrasts, the later ones are in the mapping, by the other arm.
    change_seen: bool | None = None
    change_seen_against: dict[str, bool | None] = {}
    skills: dict[str, SkillUse] = {}  # agents: those of its arm that differ in the other arm
    transcript: str = ""  # agents: a path relative to the run's folder
    rules: dict[str, Compliance] = {}  # by id
    violations: dict[str, str] = {}  # a line that shows it, for each violated rule

    @property
    def id(self) -> CellId:
        return CellId(self.repo, self.task, self.model, self.arm, self.sample)

    def saw_change(self, contrast: "Contrast") -> bool | None:
        return self.change_seen_against.get(contrast.other(self.arm) or "", self.change_seen)


class TaskRecord(Record):
    repo: str
    id: str
    name: str = ""
    digest: str = ""  # of the request, the hidden tests and the solution
    targets: tuple[str, ...] = ()
    passing: NonNegativeInt = 0  # counts on the untouched repo, without the flaky tests
    failing: NonNegativeInt = 0
    skipped: NonNegativeInt = 0
    flaky: tuple[str, ...] = ()  # varied on the untouched repo, so left out
    seconds: NonNegativeFloat = 0  # one untouched run of its tests
    probe: bool = False
    guard: bool = False  # the edit does not concern it, so its score is tested apart


class Observation(Record):
    """What the statistics need of a scored cell. History keeps these."""

    status: Status
    score: float | None = Field(None, ge=0, le=1)
    fixed: NonNegativeInt = 0
    broken: NonNegativeInt = 0
    tests: tuple[str, ...] = ()  # the broken ones, if its tests ran to the end
    tokens: NonNegativeInt | None = None
    output: NonNegativeInt | None = None  # of those tokens
    cost: NonNegativeFloat | None = None  # at uncached prices
    lines: NonNegativeInt = 0
    files: NonNegativeInt = 0
    first_try: FirstTry | None = None
    rules: dict[str, Compliance] = {}

    @property
    def finished(self) -> bool:
        return self.status not in ("catastrophic", "timeout")


class Pooled(Record):
    """Recent nights' answers to the very prompt that an arm has in this run."""

    repo: str
    task: str
    model: str
    arm: str
    served_by: tuple[str, ...] = ()
    observations: tuple[Observation, ...]


class RepoRecord(Record):
    name: str
    commit: str = ""  # empty for a plain folder
    digest: str = ""  # of the code, without KB and task files


class ArmRecord(Record):
    """One arm on one repo."""

    repo: str
    name: str
    kb_files: tuple[str, ...] = ()
    kb_digest: str = ""
    template_digest: str = ""
    diff: str = ""  # unified diff of KB and template, from the arm that it is compared with
    models: dict[str, str] = {}  # what answers in place of each of the suite's models


class Contrast(Record):
    """Two arms that are compared: `b` against `a`."""

    a: str
    b: str
    gates: bool = True  # it decides the verdict and the exit code; otherwise it only explores

    @property
    def arms(self) -> tuple[str, str]:
        return self.a, self.b

    def other(self, arm: str) -> str | None:
        return {self.a: self.b, self.b: self.a}.get(arm)


class Shift(Record):
    """A paired comparison of a per-cell quantity, averaged in each task."""

    a: float
    b: float
    tasks: NonNegativeInt
    p: float
    direction: Literal["higher", "lower", "unclear"]  # of b


class TaskEffect(Record):
    repo: str
    task: str
    a: float  # mean cell score
    b: float


class Comparison(Record):
    """Arm `b` against arm `a` for one model. Effects are in score units: 0.1 is ten points."""

    model: str
    a: str
    b: str
    tasks: NonNegativeInt  # scored in both arms
    effect: float | None  # None without tasks
    interval: tuple[float, float] | None  # 95%; None when too few tasks bound it
    p: float  # after Holm's correction
    verdict: Verdict
    because: tuple[Cause, ...] = ()  # the tests that make it better or worse
    differing: NonNegativeInt = 0  # tasks whose arms scored differently
    detectable: float | None = None  # the effect that this suite finds 80% of the time
    margin: float = 0.05  # of `equivalent`
    withheld: Literal["missing", "unread"] | None = None  # why there can be no verdict
    per_task: tuple[TaskEffect, ...] = ()
    breaking: Shift | None = None  # the share of answers that break a test
    guards: Shift | None = None  # the score of the tasks that the edit does not concern
    tokens: Shift | None = None
    cost: Shift | None = None  # at uncached prices


class RuleCounts(Record):
    followed: NonNegativeInt = 0
    violated: NonNegativeInt = 0
    not_exercised: NonNegativeInt = 0

    @property
    def exercised(self) -> int:
        return self.followed + self.violated

    @property
    def share(self) -> float | None:
        return self.followed / self.exercised if self.exercised else None


class RuleResult(Record):
    """One rule, in arm `b` against arm `a`, for one model."""

    repo: str
    id: str
    says: str
    model: str
    a: str
    b: str
    change: RuleChange  # "unknown" for a user's rule whose words are in neither KB
    check: str = ""  # in words
    needs_agent: bool = False  # it is about process, and the model is no agent
    counts: dict[str, RuleCounts] = {}  # of answers, by arm
    tasks: NonNegativeInt = 0  # that exercised it in both arms
    p: float = 1  # two-sided, before any correction
    finding: Finding = "not_exercised"
    violation: str = ""

    @property
    def held(self) -> bool:
        return self.change != "removed"

    @property
    def meant_to_rise(self) -> bool:
        return self.change in ("added", "changed", "unknown")


class StaleName(Record):
    """A path or symbol that the KB names, and that the pull request removes or renames."""

    file: str  # from the repository's root
    line: PositiveInt
    name: str
    fate: str  # completes "This change …"


class Noise(Record):
    """How far the suite's score moves between nightly runs with identical inputs."""

    model: str
    runs: PositiveInt
    spread: NonNegativeFloat  # 95% of differences between two such runs are within this


class Run(Record):
    format: Literal[2] = 2
    version: str  # of aspect-ci
    created: datetime
    suite: str  # the config's path in its repository; each suite has its own comment
    commit: str = ""  # of the repository that holds the suite
    base: str = ""  # the commit behind the `base` arm
    outcome: Literal["ran", "unchanged", "not_run"] = "ran"
    notes: tuple[str, ...] = ()  # plain sentences that every report shows
    spent: NonNegativeFloat | None = None  # dollars that this run paid, if known
    repos: tuple[RepoRecord, ...] = ()
    arms: tuple[ArmRecord, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    tasks: tuple[TaskRecord, ...] = ()
    cells: tuple[Cell, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    verdict: Verdict = "inconclusive"  # over all models, from the contrasts that gate
    scale: Literal[1, 2] = 2  # in 1, a break cost a cell a whole point, and any new break counted
    rules: tuple[RuleResult, ...] = ()
    edits: dict[str, Edit] = {}  # what the reader made of the change, by repo
    choice: str = ""  # which tasks were chosen, and why
    pooled: tuple[Pooled, ...] = ()
    added_tokens: dict[str, int] = {}  # to every request, by repo; an estimate
    stale: tuple[StaleName, ...] = ()
    noise: tuple[Noise, ...] = ()
    texts: dict[str, str] = {}

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        tasks = {(task.repo, task.id) for task in self.tasks}
        for cell in self.cells:
            if (cell.repo, cell.task) not in tasks:
                raise ValueError(f"a cell names the unknown task {cell.repo}/{cell.task}")
            if not all(key in self.texts for key in cell.prompt):
                raise ValueError(f"the prompt of {cell.repo}/{cell.task} is not in `texts`")
        if len({cell.id for cell in self.cells}) < len(self.cells):
            raise ValueError("a cell appears twice")
        return self


def load_run(path: Path) -> Run:
    """Open a stored run, given as its folder or its `run.json`."""
    file = path / "run.json" if path.is_dir() else path
    remedy = "Give the folder that `aspect-ci run --out` wrote, or its run.json."
    try:
        data = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON ({error}). {remedy}") from None
    stored = data.get("format") if isinstance(data, dict) else None
    if isinstance(stored, int) and stored > FORMAT:
        raise InputError(
            f"{file}: format {stored} is newer than this release reads ({FORMAT}). "
            "Upgrade aspect-ci."
        )
    try:
        return Run.model_validate(run_from_format_1(data) if stored == 1 else data)
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{file}: not a run of format 1. {remedy}") from None
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"{file}: {field}: {first['msg']}. {remedy}") from None
