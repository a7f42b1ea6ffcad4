from sqlalchemy import delete

from app.models import AccessToken
from app.repositories.base import Repository


class TokenRepository(Repository):
    def get(self, digest: str) -> AccessToken | None:
        return self.session.get(AccessToken, digest)

    def revoke(self, digest: str) -> None:
        self.session.execute(delete(AccessToken).where(AccessToken.digest == digest))

    def revoke_all(self, user_id: int) -> None:
        self.session.execute(delete(AccessToken).where(AccessToken.user_id == user_id))
