"""Rules: single instructions of a KB, each with a check. Users and the reader write one form."""

import math
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from aspect_ci.common.store import digest
from aspect_ci.records.base import Record, Texts

CHECKS = ("forbid", "require", "changes", "command", "ran", "never_ran", "skill", "judge")
MAX_RULES = 200
_MOST_REPEATS = 10_000
_REPEAT = re.compile(r"\{(\d+)")

Compliance = Literal["followed", "violated", "not_exercised"]


def _compiles(pattern: str) -> str:
    import regex

    if math.prod(int(count) or 1 for count in _REPEAT.findall(pattern)) > _MOST_REPEATS:
        raise ValueError(f"its repeat counts multiply to more than {_MOST_REPEATS:,}; lower them")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error}); correct it") from None
    return pattern


RuleId = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
Pattern = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_compiles)]


def rule_digest(says: str, check: str) -> str:
    """Results of one rule can be compared only while this is the same."""
    return digest(says, check)[:16]


class Example(Record):
    """A made-up answer."""

    files: dict[str, str] = Field({}, description="The lines that it adds, by path.")
    commands: Texts = ()
    skills: Texts = ()


class Rule(Record):
    id: RuleId
    says: str = Field(min_length=1, max_length=2000, description="The rule, as the KB words it.")
    means: str = Field("", max_length=2000, description="What the judge needs beside `says`.")
    paths: Texts = Field((), description="Only answers that change these exercise it.")
    when: Pattern | None = Field(None, description="Only answers that add a match exercise it.")
    forbid: Pattern | None = Field(None, description="No line added to `paths` may match.")
    require: Pattern | None = Field(None, description="Some added line has to match.")
    changes: Texts = Field((), description="One of these files has to change.")
    command: str | None = Field(None, description="Has to succeed. {changed} stands for the files.")
    ran: Pattern | None = Field(None, description="One of an agent's commands has to match.")
    never_ran: Pattern | None = Field(None, description="None of an agent's commands may match.")
    skill: str | None = Field(None, description="An agent has to load this skill.")
    judge: bool = Field(False, description="A model decides.")
    follows: tuple[Example, ...] = Field((), description="Answers that the check has to pass.")
    violates: tuple[Example, ...] = Field((), description="Answers that it has to catch.")

    @model_validator(mode="after")
    def _has_a_check(self) -> Self:
        if not self.checks:
            raise ValueError(f"{self.id} has no check; give it one of {', '.join(CHECKS)}")
        if self.judge and len(self.checks) > 1:
            raise ValueError(f"{self.id} has `judge` and another check; keep one")
        return self

    @property
    def checks(self) -> list[str]:
        return [name for name in CHECKS if getattr(self, name)]

    @property
    def about_process(self) -> bool:
        """Only an agent can follow it."""
        return set(self.checks) <= {"ran", "never_ran", "skill"}

    @property
    def digest(self) -> str:
        return rule_digest(self.says, self.check_in_words)

    @property
    def check_in_words(self) -> str:
        def shown(name: str) -> str:
            value = getattr(self, name)
            text = ", ".join(value) if isinstance(value, tuple) else value
            return name if value is True else f"{name}: {text}"

        return "; ".join(shown(n) for n in ("paths", "when", *CHECKS) if getattr(self, n))


class ActiveRule(Rule):
    """A rule as a run holds it."""

    written: bool = False  # by the user; otherwise by the reader
    edited: bool = False  # the reader found it in the edit
    # Tasks that are likely to exercise it. The judge sees the reader's rules only on these.
    tasks: tuple[str, ...] = ()


class Probe(Record):
    """A request with no hidden tests, written to exercise rules."""

    id: RuleId
    description: str = Field(min_length=1, max_length=2000)
    files: Texts = ()
    rules: Texts = ()


class Edit(Record):
    """What the reader makes of a change to the KB."""

    kind: Literal["rules", "facts", "rewrite"]
    reach: Literal["any", "some", "none"]  # the coding tasks that it can affect
    summary: str = Field("", max_length=600)
    paths: Texts = ()  # of the code that it concerns
    symbols: Texts = ()


class Reading(Record):
    """The reader's reply, with only what has been checked against the KB and the repo."""

    edit: Edit | None = None  # None for a whole KB
    rules: tuple[ActiveRule, ...] = ()
    probes: tuple[Probe, ...] = ()
    notes: tuple[str, ...] = ()
