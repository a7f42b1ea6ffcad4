from fastapi import APIRouter

from app.deps import Auth, Token, Users
from app.schemas.users import Credentials, Registration, TokenOut, UserOut

router = APIRouter(prefix="/auth", tags=["auth"])


@router.post("/register", response_model=UserOut, status_code=201)
def register(body: Registration, users: Users):
    return users.register(body.email, body.name, body.password)


@router.post("/login", response_model=TokenOut)
def login(body: Credentials, auth: Auth):
    return TokenOut(access_token=auth.login(body.email, body.password))


@router.post("/logout", status_code=204)
def logout(token: Token, auth: Auth):
    auth.logout(token)
