"""A loaded suite: the frozen records that planning, prompting and testing start from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from aspect_ci.records.base import OneOrMore, Record, TaskKey, Texts
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.model_change import ModelChange
from aspect_ci.records.rules import ActiveRule
from aspect_ci.records.run import Contrast, StaleName

Files = Mapping[str, bytes | None]  # by POSIX path from the repo's root; None deletes


def _inside_repo(text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or text[1:2] == ":":
        raise ValueError(f'"{text}" is outside the repo; write a path from its root')
    return str(path)


def _requirements(lines: tuple[str, ...]) -> tuple[str, ...]:
    for line in lines:
        try:
            Requirement(line)
        except InvalidRequirement:
            raise ValueError(f'"{line}" is no requirement; write one such as "six>=1.16"') from None
    return lines


RepoPath = Annotated[str, Field(min_length=1), AfterValidator(_inside_repo)]
RepoPaths = Annotated[tuple[RepoPath, ...], OneOrMore]


class RunnerSpec(Record):
    """How a repo's environment is built and its tests are run."""

    tests: RepoPaths | None = Field(
        None,
        description="The repo's own suite, run on every answer. [] for none. "
        "Default: whatever the test runner finds.",
    )
    timeout: PositiveFloat = Field(600, description="Seconds for one cell's tests.")
    memory: PositiveInt = Field(2048, description="Megabytes for one cell, its files included.")
    workdir: RepoPath = Field(".", description="The folder to install and test in.")
    python: str | None = Field(None, description="A version, or the path of an interpreter.")
    node: str | None = Field(
        None,
        pattern=r"^v?\d+(\.\d+){0,2}$",
        description="A version of Node.js, such as 22. Default: the one on PATH.",
    )
    install: Texts | None = Field(
        None, description="Shell commands that fill the environment, in place of detection."
    )
    packages: Annotated[Texts, AfterValidator(_requirements)] = Field(
        (), description="Python packages to add, if the install leaves them out."
    )
    env: dict[str, str] = Field({}, description="Variables for the tests. ${NAME} is expanded.")
    services: Annotated[tuple[Literal["postgres", "redis"], ...], OneOrMore] = Field(
        (), description="Servers that every cell gets for itself."
    )
    setup: Texts = Field((), description="Shell commands run in each cell before its tests.")
    pytest_args: Texts = Field((), description="Further arguments for pytest.")
    select: bool = Field(True, description="Run only the test files that an answer can reach.")
    test_command: str | None = Field(
        None, description="A shell command in place of pytest. {tests} stands for the test paths."
    )
    junit: RepoPath | None = Field(
        None, description="The JUnit XML that test_command writes, from workdir. May be a pattern."
    )

    @model_validator(mode="after")
    def _command_has_results(self) -> Self:
        if (self.test_command is None) != (self.junit is None):
            raise ValueError("give both test_command and junit, or neither")
        return self


class Gates(Record):
    """Limits past which the check fails, beside a verdict of `worse`."""

    regressions: int | None = Field(None, ge=0, description="Most new regressions allowed.")
    catastrophic: int | None = Field(None, ge=0, description="Most new catastrophic failures.")
    cost: NonNegativeFloat | None = Field(None, description="Most dollars that a run may cost.")


class Touches(Record):
    """Where a task's solution works. It chooses the tasks for an edit, and reaches no prompt."""

    paths: RepoPaths = Field((), description="The files that the solution changes.")
    symbols: Texts = Field((), description="The functions and types that it changes or adds.")


@dataclass(frozen=True)
class Tree:
    """A repo's files at one moment, with no history, tasks or keys. Nothing writes to it."""

    path: Path
    digest: str
    blobs: Mapping[str, str]  # path to git's id for its content
    commit: str = ""
    committed: int = 0  # the commit's time, in seconds since 1970


@dataclass(frozen=True)
class Task:
    repo: str
    id: str
    file: Path  # its task.yaml
    name: str
    description: str
    files: tuple[str, ...]
    expectations: tuple[str, ...]
    tags: tuple[str, ...]
    difficulty: str
    tree: Tree  # where it starts
    runner: RunnerSpec
    hidden: Files
    patch: bytes | None = None  # solution.patch
    solution: Files | None = None  # of a task from history
    problem: str = ""  # why it can't be asked as it is written
    touches: Touches = field(default_factory=Touches)
    rules: tuple[str, ...] = ()  # ids of the rules that it is meant to exercise

    @property
    def is_probe(self) -> bool:
        """A probe has no target tests: it faces only its rules and the repo's own suite."""
        return bool(self.rules) and not self.hidden and self.patch is None and self.solution is None

    @property
    def label(self) -> str:
        return f"{self.repo}/{self.id}"

    @property
    def key(self) -> TaskKey:
        return self.repo, self.id


@dataclass(frozen=True)
class Template:
    name: str  # for messages
    text: str


@dataclass(frozen=True)
class Arm:
    """One KB with one template, for one repo."""

    name: str
    kb: Mapping[str, str]  # path from the config's folder to text, in prompt order
    template: Template | None  # None for the packaged one
    generated: bool = False  # the KB also holds what the generator says of each task's tree
    # What the KB imports with `@`; and for agents on a pull request, this side's copy of what
    # only the other side imports.
    imported: Mapping[str, str] = field(default_factory=dict)
    beside: Mapping[str, str] = field(default_factory=dict)
    scripts: Mapping[str, str] = field(
        default_factory=dict
    )  # that its hooks run, from its repo's root
    own: bool = False  # it is a version of the repo's own KB
    model: ModelChange | None = None


@dataclass(frozen=True)
class Repo:
    name: str
    tree: Tree
    arms: tuple[Arm, ...]
    tasks: tuple[Task, ...]
    hidden_from_layout: frozenset[str]  # every arm's KB files and templates, by path in the tree
    history: tuple[Path, str] | None  # a git folder, and the repo's root inside that repository
    kb_root: str | None  # the tree's root from the config's folder, if it lies there
    # For agents, whose jobs have no history to build it from: the generated KB, by a tree's digest.
    generated: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    rules: tuple[ActiveRule, ...] = ()
    runner: RunnerSpec = field(default_factory=RunnerSpec)  # for probes on its current code

    def arm(self, name: str) -> Arm:
        return next(arm for arm in self.arms if arm.name == name)


@dataclass(frozen=True)
class Suite:
    name: str  # the config's path in its repository
    commit: str
    base: str
    models: tuple[ModelSpec, ...]
    samples: int
    repos: tuple[Repo, ...]  # empty when a pull request changes nothing that matters
    notes: tuple[str, ...] = ()
    scripts: Mapping[str, bytes] = field(default_factory=dict)  # that agents' commands name
    contrasts: tuple[Contrast, ...] = ()
    reader: ModelSpec | None = None
    judge: ModelSpec | None = None
    current_kb: Mapping[str, str] = field(
        default_factory=dict
    )  # by path from the repository's root
    stale: tuple[StaleName, ...] = ()
    added_tokens: Mapping[str, int] = field(default_factory=dict)
    explicit: frozenset[str] = frozenset()  # which of models, samples, tasks and full the user set
    # A run dates from here, so that a slow one never passes for newer than a later, quick one.
    loaded: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def aimed(self) -> bool:
        """Whether the edit chooses the tasks."""
        return bool(self.base and self.reader and self.gate) and not self.explicit & {
            "tasks",
            "full",
        }

    @property
    def gate(self) -> Contrast | None:
        """The contrast that the run is planned for."""
        return next((contrast for contrast in self.contrasts if contrast.gates), None)

    @cached_property
    def arm_models(self) -> dict[tuple[str, str], ModelSpec]:
        """What answers a cell, by the label of the suite's model and by arm."""
        return {
            (model.label, arm.name): arm.model.applied_to(model) if arm.model else model
            for model in self.models
            for arm in (self.repos[0].arms if self.repos else ())
        }
