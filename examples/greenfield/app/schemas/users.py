from datetime import datetime

from pydantic import BaseModel, Field

from app.schemas.fields import Currency, Email, Label


class Registration(BaseModel):
    email: Email
    name: Label
    password: str = Field(min_length=1)


class Credentials(BaseModel):
    email: str
    password: str


class TokenOut(BaseModel):
    access_token: str
    token_type: str = "bearer"


class ProfileChange(BaseModel):
    name: Label | None = None
    home_currency: Currency | None = None


class PasswordChange(BaseModel):
    current_password: str
    new_password: str = Field(min_length=1)


class UserOut(BaseModel):
    id: int
    email: str
    name: str
    home_currency: str
    is_admin: bool
    is_active: bool
    created_at: datetime
