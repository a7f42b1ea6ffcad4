from sqlalchemy.orm import Session

from app.db import Base


class Repository:
    """Repositories read and write through the session they are given, and never commit."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def add(self, record: Base) -> None:
        self.session.add(record)
        self.session.flush()

    def delete(self, record: Base) -> None:
        self.session.delete(record)
        self.session.flush()
