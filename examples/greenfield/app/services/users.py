from sqlalchemy.orm import Session

from app.clock import Clock
from app.config import Settings
from app.errors import Conflict, Forbidden
from app.models import User
from app.repositories.tokens import TokenRepository
from app.repositories.users import UserRepository, normalize_email
from app.schemas.users import ProfileChange
from app.security import hash_password, verify_password
from app.services.projects import ProjectService


class UserService:
    def __init__(self, session: Session, clock: Clock, settings: Settings) -> None:
        self.session = session
        self.clock = clock
        self.settings = settings
        self.users = UserRepository(session)
        self.tokens = TokenRepository(session)
        self.projects = ProjectService(session, clock)

    def register(self, email: str, name: str, password: str, *, is_admin: bool = False) -> User:
        if self.users.by_email(email):
            raise Conflict("That email is already registered")
        user = User(
            email=normalize_email(email),
            name=name,
            password_hash=hash_password(password, self.settings.password_iterations),
            is_admin=is_admin,
            created_at=self.clock.now(),
        )
        self.users.add(user)
        self.session.commit()
        return user

    def update_profile(self, user: User, change: ProfileChange) -> User:
        for field, value in change.model_dump(exclude_none=True).items():
            setattr(user, field, value)
        self.session.commit()
        return user

    def change_password(self, user: User, current: str, new: str) -> None:
        if not verify_password(current, user.password_hash):
            raise Forbidden("The current password is wrong")
        self.set_password(user, new)

    def set_password(self, user: User, password: str) -> None:
        """Also signs the user out everywhere."""
        user.password_hash = hash_password(password, self.settings.password_iterations)
        self.tokens.revoke_all(user.id)
        self.session.commit()

    def close_account(self, user: User) -> None:
        for project in self.projects.list_for(user):
            self.projects.delete(user, project.id)
        self.users.delete(user)
        self.session.commit()
