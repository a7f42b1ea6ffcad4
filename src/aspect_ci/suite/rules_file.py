"""Reads and writes `rules.yaml`, the rules that a repo's users keep beside its tasks."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import yaml
from pydantic import ConfigDict, Field, RootModel, model_validator

from aspect_ci.common.errors import InputError
from aspect_ci.records.rules import MAX_RULES, ActiveRule, Rule
from aspect_ci.records.suite import Task
from aspect_ci.suite.project import Project
from aspect_ci.suite.yaml_file import did_you_mean, find_entry, parse_model, read_limited


class RulesFile(RootModel[tuple[Rule, ...]]):
    model_config = ConfigDict(defer_build=True)
    root: tuple[Rule, ...] = Field(max_length=MAX_RULES)

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, value: object) -> object:
        return value or ()

    @model_validator(mode="after")
    def _ids_are_distinct(self) -> Self:
        ids = [rule.id for rule in self.root]
        if twice := [name for name in ids if ids.count(name) > 1]:
            raise ValueError(f'the id "{twice[0]}" appears twice; rename one')
        return self


def rules_file(project: Project, repo: str) -> Path:
    folder = project.tasks_of(repo)
    return find_entry(folder, "rules.yaml", "rules.yml") or folder / "rules.yaml"


def written_rules(project: Project, repo: str, tasks: Iterable[Task]) -> tuple[ActiveRule, ...]:
    file, rules = rules_file(project, repo), list[Rule]()
    name = os.path.relpath(file, project.root)
    if file.is_file():
        rules += parse_model(read_limited(file), name, RulesFile).root
    ids = [rule.id for rule in rules]
    for task in tasks:
        if unknown := [rule for rule in task.rules if rule not in ids]:
            raise InputError(
                f'{os.path.relpath(task.file, project.root)}: rules: {name} has no "{unknown[0]}". '
                f"{did_you_mean(unknown[0], ids) or 'Add it there.'}"
            )
    return tuple(ActiveRule(**dict(rule), written=True) for rule in rules)


def rules_yaml(rules: Iterable[Rule]) -> str:
    fields = set(Rule.model_fields)
    entries = [
        rule.model_dump(mode="json", include=fields, exclude_defaults=True) for rule in rules
    ]
    return yaml.safe_dump(entries, sort_keys=False, allow_unicode=True, width=100)
