"""`aspect-ci.yaml` and `task.yaml`, as the user writes them."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from aspect_ci.records.base import Record, Texts
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.model_change import ModelChange
from aspect_ci.records.suite import Gates, RepoPaths, RunnerSpec, Touches

GENERATED = "generated"
BUILT_IN_ARMS = ("baseline", "kb", "base", "head")


def _folder_name(name: str) -> str:
    if not name.isprintable() or "/" in name or "\\" in name or name.strip() in ("", ".", ".."):
        raise ValueError("a name also names a folder, so it can't be empty or hold a slash")
    return name


def _revision(text: str) -> str:
    if text.startswith("-"):
        raise ValueError("give a commit, a branch or a tag")
    return text


def _switch(value: object) -> object:
    """YAML's words for on and off arrive as text. A faulty entry is explained as a model."""
    word = str(value).lower()
    if word in ("false", "no", "off"):
        return False
    return None if word in ("true", "yes", "on", "none") else ModelSpec.model_validate(value)


Name = Annotated[str, AfterValidator(_folder_name)]
Revision = Annotated[str, Field(min_length=1), AfterValidator(_revision)]


class RepoConfig(RunnerSpec):
    source: str = Field(".", description="A folder (git or plain) or a git URL.")
    ref: Revision | None = Field(None, description="A commit, branch or tag.")
    kb: Texts = Field((), description='Files or patterns; "generated" builds a KB for each task.')

    @property
    def runner(self) -> RunnerSpec:
        fields = {name: getattr(self, name) for name in RunnerSpec.model_fields}
        return RunnerSpec.model_construct(**fields)


class ArmConfig(ModelChange):
    kb: Texts | dict[Name, Texts] | None = Field(
        None, description="Files or patterns, or those for each repo. Default: the repo's own."
    )
    template: str | None = Field(None, description="Default: the suite's template.")
    optional: bool = Field(False, description="Runs only when --arms names it.")
    gate: bool = Field(False, description="Its comparison counts toward the verdict.")

    @property
    def model_change(self) -> ModelChange | None:
        given = {name: value for name in ModelChange.model_fields if (value := getattr(self, name))}
        return ModelChange(**given) if given else None


class Config(Record):
    models: Annotated[
        tuple[ModelSpec, ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value),
    ] = Field((), description='"provider:model", or a mapping.')
    samples: PositiveInt = Field(
        3, description="Answers for each task, model and arm. Unless set, a run may prefer tasks."
    )
    reader: Annotated[Literal[False] | ModelSpec | None, BeforeValidator(_switch)] = Field(
        None, description="Turns the KB into rules, and judges. Default: the first model."
    )
    max_answers: PositiveInt = Field(90, description="New answers for a pull request, per model.")
    template: str | None = Field(None, description="A Jinja template; a default is packaged.")
    max_cost: NonNegativeFloat = Field(25, description="Dollars that a run may spend.")
    max_tokens: PositiveInt | None = Field(None, description="The cap for models with no price.")
    answer_hours: PositiveFloat | None = Field(None, description="How long stored answers serve.")
    tasks: str = Field("tasks", description="The folder that holds <repo>/<id>/task.yaml.")
    repos: dict[Name, RepoConfig] = Field(min_length=1)
    arms: dict[Name, ArmConfig] = Field({}, description="Further versions to compare.")
    fail_above: Gates = Gates()

    @property
    def entries(self) -> list[ModelSpec]:
        """Every model that the config spells out."""
        given = (*self.models, self.reader, *(arm.model for arm in self.arms.values()))
        return [model for model in given if isinstance(model, ModelSpec)]

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        labels = [model.label for model in self.models]
        if twice := {label for label in labels if labels.count(label) > 1}:
            raise ValueError(f"models: {min(twice)} appears twice; give one a `name`")
        if taken := self.arms.keys() & set(BUILT_IN_ARMS):
            raise ValueError(f'arms: "{min(taken)}" is built in; choose another name')
        for name, arm in self.arms.items():
            if isinstance(arm.kb, dict) and arm.kb.keys() != self.repos.keys():
                raise ValueError(
                    f"arms.{name}.kb: give one entry for each of {', '.join(self.repos)}"
                )
        return self


class TaskFile(Record):
    description: str = Field(min_length=1, description="The request, as the model reads it.")
    files: RepoPaths = Field((), description="The files shown with it, from the repo's root.")
    name: str = ""
    expectations: Texts = ()
    tags: Texts = ()
    difficulty: str = ""
    commit: Revision | None = Field(
        None, description="The commit that did the task, in place of hidden/ and solution.patch."
    )
    rules: Texts = Field((), description="Rules that it exercises. With no tests, it is a probe.")
    touches: Touches | None = Field(None, description="Default: worked out from the solution.")
