from fastapi import APIRouter

from app.deps import CurrentUser, Users
from app.schemas.users import PasswordChange, ProfileChange, UserOut

router = APIRouter(prefix="/me", tags=["me"])


@router.get("", response_model=UserOut)
def read_profile(user: CurrentUser):
    return user


@router.patch("", response_model=UserOut)
def update_profile(body: ProfileChange, user: CurrentUser, users: Users):
    return users.update_profile(user, body)


@router.put("/password", status_code=204)
def change_password(body: PasswordChange, user: CurrentUser, users: Users):
    users.change_password(user, body.current_password, body.new_password)


@router.delete("", status_code=204)
def close_account(user: CurrentUser, users: Users):
    users.close_account(user)
