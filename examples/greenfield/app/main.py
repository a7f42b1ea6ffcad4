import httpx
from fastapi import FastAPI
from sqlalchemy import Engine

from app.clients.rates import RatesClient
from app.clock import Clock
from app.config import Settings
from app.db import make_engine, make_sessions
from app.errors import install_error_handlers
from app.routes import admin, auth, expenses, health, me, projects, reports


def create_app(
    settings: Settings | None = None,
    *,
    clock: Clock | None = None,
    engine: Engine | None = None,
    rates_transport: httpx.BaseTransport | None = None,
) -> FastAPI:
    """Build an application. Two of them in one process share nothing."""
    settings = settings or Settings.from_env()
    app = FastAPI(title="Tally")
    app.state.settings = settings
    app.state.clock = clock or Clock()
    app.state.sessions = make_sessions(engine or make_engine(settings.database_url))
    app.state.rates = RatesClient(settings.rates_url, rates_transport)

    install_error_handlers(app)
    for module in (health, auth, me, projects, expenses, reports, admin):
        app.include_router(module.router)
    return app
