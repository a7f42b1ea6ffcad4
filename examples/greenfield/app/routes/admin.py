from fastapi import APIRouter, Depends

from app.deps import Admin, CurrentUser, require_admin
from app.schemas.users import UserOut

router = APIRouter(prefix="/admin", tags=["admin"], dependencies=[Depends(require_admin)])


@router.get("/users", response_model=list[UserOut])
def list_users(admin: Admin):
    return admin.list_users()


@router.get("/stats")
def stats(admin: Admin):
    return admin.stats()


@router.post("/users/{user_id}/deactivate", response_model=UserOut)
def deactivate(user_id: int, user: CurrentUser, admin: Admin):
    return admin.deactivate(user, user_id)


@router.post("/users/{user_id}/reset-password")
def reset_password(user_id: int, admin: Admin):
    return {"temporary_password": admin.reset_password(user_id)}
