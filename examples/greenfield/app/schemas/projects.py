from datetime import datetime

from pydantic import BaseModel

from app.schemas.fields import Label


class ProjectIn(BaseModel):
    name: Label


class ProjectOut(BaseModel):
    id: int
    owner_id: int
    name: str
    created_at: datetime
