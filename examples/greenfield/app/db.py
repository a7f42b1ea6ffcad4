from datetime import UTC, datetime

from sqlalchemy import DateTime, Engine, StaticPool, TypeDecorator, create_engine, event
from sqlalchemy.orm import DeclarativeBase, Session, sessionmaker


class UtcDateTime(TypeDecorator):
    """SQLite keeps no time zone, so store UTC and put the zone back on reading."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value, dialect):
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value, dialect):
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    type_annotation_map = {datetime: UtcDateTime}


def make_engine(url: str) -> Engine:
    # An in-memory database lasts only as long as its one connection.
    pool = StaticPool if url == "sqlite://" else None
    engine = create_engine(url, connect_args={"check_same_thread": False}, poolclass=pool)

    @event.listens_for(engine, "connect")
    def enforce_foreign_keys(connection, record):
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def make_sessions(engine: Engine) -> sessionmaker[Session]:
    Base.metadata.create_all(engine)
    return sessionmaker(engine, expire_on_commit=False)
