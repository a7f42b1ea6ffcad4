from sqlalchemy.orm import Session

from app.clock import Clock
from app.config import Settings
from app.errors import Unauthenticated
from app.models import AccessToken, User
from app.repositories.tokens import TokenRepository
from app.repositories.users import UserRepository
from app.security import new_token, token_digest, verify_password


class AuthService:
    def __init__(self, session: Session, clock: Clock, settings: Settings) -> None:
        self.session = session
        self.clock = clock
        self.settings = settings
        self.users = UserRepository(session)
        self.tokens = TokenRepository(session)

    def login(self, email: str, password: str) -> str:
        user = self.users.by_email(email)
        if user is None or not verify_password(password, user.password_hash) or not user.is_active:
            raise Unauthenticated("Wrong email or password")
        return self.issue_token(user)

    def issue_token(self, user: User) -> str:
        token = new_token()
        expires_at = self.clock.now() + self.settings.token_lifetime
        self.tokens.add(AccessToken(digest=token_digest(token), user=user, expires_at=expires_at))
        self.session.commit()
        return token

    def user_for(self, token: str) -> User:
        record = self.tokens.get(token_digest(token))
        if record is None or record.expires_at <= self.clock.now() or not record.user.is_active:
            raise Unauthenticated("Invalid or expired token")
        return record.user

    def logout(self, token: str) -> None:
        self.tokens.revoke(token_digest(token))
        self.session.commit()
