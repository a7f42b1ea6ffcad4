"""The base of every validated record, and the key of a cell."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict

# Where the reader's and the judge's calls lie among recorded answers: as a task, and as an arm.
READER_FOLDER, JUDGE_FILE = "_reader", "judge-"

TaskKey = tuple[str, str]  # repo and id


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


OneOrMore = BeforeValidator(_as_list, json_schema_input_type=str | list[str])
Texts = Annotated[tuple[str, ...], OneOrMore]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class CellId(NamedTuple):
    repo: str
    task: str
    model: str
    arm: str
    sample: int  # from 1

    @property
    def task_key(self) -> TaskKey:
        return self.repo, self.task
