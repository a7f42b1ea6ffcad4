from datetime import date, datetime

from pydantic import BaseModel, Field

from app.schemas.fields import Amount, Currency, Label


class ExpenseIn(BaseModel):
    project_id: int
    description: Label
    amount: Amount
    currency: Currency
    spent_on: date
    tags: list[Label] = []


class ExpenseChange(BaseModel):
    project_id: int | None = None
    description: Label | None = None
    amount: Amount | None = None
    currency: Currency | None = None
    spent_on: date | None = None
    tags: list[Label] | None = None


class ExpenseOut(BaseModel):
    id: int
    project_id: int
    project_name: str
    description: str
    amount: int
    currency: str
    spent_on: date
    tags: list[str] = Field(validation_alias="tag_names")
    created_at: datetime


class TagOut(BaseModel):
    name: str
    expenses: int
