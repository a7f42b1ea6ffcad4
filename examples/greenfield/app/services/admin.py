from sqlalchemy.orm import Session

from app.clock import Clock
from app.config import Settings
from app.errors import Conflict, NotFound
from app.models import User
from app.repositories.expenses import ExpenseRepository
from app.repositories.projects import ProjectRepository
from app.repositories.users import UserRepository
from app.security import temporary_password
from app.services.users import UserService


class AdminService:
    def __init__(self, session: Session, clock: Clock, settings: Settings) -> None:
        self.session = session
        self.users = UserRepository(session)
        self.accounts = UserService(session, clock, settings)

    def list_users(self) -> list[User]:
        return self.users.all()

    def stats(self) -> dict[str, int]:
        return {
            "users": self.users.count(),
            "projects": ProjectRepository(self.session).count(),
            "expenses": ExpenseRepository(self.session).count(),
        }

    def deactivate(self, admin: User, user_id: int) -> User:
        if user_id == admin.id:
            raise Conflict("You cannot deactivate yourself")
        user = self._user(user_id)
        user.is_active = False
        self.session.commit()
        return user

    def reset_password(self, user_id: int) -> str:
        password = temporary_password()
        self.accounts.set_password(self._user(user_id), password)
        return password

    def _user(self, user_id: int) -> User:
        user = self.users.get(user_id)
        if user is None:
            raise NotFound("User not found")
        return user
