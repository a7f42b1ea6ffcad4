from pydantic import BaseModel


class ProjectTotal(BaseModel):
    project_id: int
    name: str
    expenses: int
    total: int


class ProjectReport(ProjectTotal):
    currency: str
    by_tag: dict[str, int]


class Overview(BaseModel):
    currency: str
    total: int
    projects: list[ProjectTotal]
