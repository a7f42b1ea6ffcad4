"""The base of every validated record, and the key of a cell."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

TaskKey = tuple[str, str]  # repo and id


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
