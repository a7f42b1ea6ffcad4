import os
from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Settings:
    database_url: str = "sqlite:///tally.db"
    rates_url: str = "http://localhost:8081"
    token_lifetime: timedelta = timedelta(hours=12)
    password_iterations: int = 600_000

    @classmethod
    def from_env(cls) -> "Settings":
        return cls(
            database_url=os.environ.get("TALLY_DATABASE_URL", cls.database_url),
            rates_url=os.environ.get("TALLY_RATES_URL", cls.rates_url),
        )
