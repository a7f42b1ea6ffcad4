from sqlalchemy import func, select

from app.models import User
from app.repositories.base import Repository


class UserRepository(Repository):
    def get(self, user_id: int) -> User | None:
        return self.session.get(User, user_id)

    def by_email(self, email: str) -> User | None:
        return self.session.scalar(select(User).where(User.email == normalize_email(email)))

    def all(self) -> list[User]:
        return list(self.session.scalars(select(User).order_by(User.id)))

    def count(self) -> int:
        return self.session.scalar(select(func.count(User.id)))


def normalize_email(email: str) -> str:
    return email.strip().lower()
