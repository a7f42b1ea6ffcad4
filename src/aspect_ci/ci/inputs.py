"""What the workflow's author chose. Inputs arrive as variables, never inside a script."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationError, model_validator

from aspect_ci.ci.shards import MOST_SHARDS
from aspect_ci.common.errors import InputError
from aspect_ci.records.base import Record

_PREFIX = "ASPECT_CI_INPUT_"


class Inputs(Record):
    config: Path | None = None
    base: str | None = None
    pr: PositiveInt | None = None
    commit: str | None = None
    nightly: bool = False
    max_cost: NonNegativeFloat | None = None
    fail_on: Literal["worse", "never"] = "worse"
    batch: bool = False
    full: bool = False
    shards: int | None = Field(None, ge=1, le=MOST_SHARDS)
    service: bool = False  # the steps are in several jobs

    @model_validator(mode="after")
    def _one_kind_of_run(self) -> Self:
        if (self.pr is None) != (self.commit is None):
            raise ValueError("give both `pr` and `commit`, or neither")
        if sum(map(bool, (self.pr, self.base, self.nightly))) > 1:
            raise ValueError("give only one of `pr`, `base` and `nightly`")
        return self


def read_inputs(env: Mapping[str, str]) -> Inputs:
    given = {
        name.removeprefix(_PREFIX).lower(): value.strip()
        for name, value in env.items()
        if name.startswith(_PREFIX) and value.strip()
    }
    if "pr" in given:
        given["pr"] = given["pr"].removeprefix("#")
    try:
        return Inputs.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f" {str(part).replace('_', '-')}:" for part in first["loc"])
        message = first["msg"].removeprefix("Value error, ")
        raise InputError(f"The workflow's `with:`{field} {message}.") from None
