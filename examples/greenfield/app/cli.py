"""Commands for operators: python -m app.cli --help"""

import argparse
import sys
from pathlib import Path

import httpx
from sqlalchemy.orm import Session

from app.clients.rates import RatesClient
from app.clock import Clock
from app.config import Settings
from app.db import make_engine, make_sessions
from app.errors import AppError, NotFound
from app.repositories.users import UserRepository
from app.security import temporary_password
from app.services.auth import AuthService
from app.services.imports import ImportService
from app.services.reports import ReportService
from app.services.users import UserService


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tally")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("create-admin", help="add an administrator").add_argument("email")
    commands.add_parser("token", help="issue an access token").add_argument("email")
    commands.add_parser("total", help="print a user's total spending").add_argument("email")
    statement = commands.add_parser("import", help="import a CSV statement for a user")
    statement.add_argument("email")
    statement.add_argument("project_id", type=int)
    statement.add_argument("file", type=Path)
    return parser


def run(
    argv: list[str],
    session: Session,
    clock: Clock,
    settings: Settings,
    rates_transport: httpx.BaseTransport | None = None,
) -> str:
    """Carry out one command, and return what to print."""
    args = make_parser().parse_args(argv)
    if args.command == "create-admin":
        users = UserService(session, clock, settings)
        password = temporary_password()
        users.register(args.email, "Administrator", password, is_admin=True)
        return password

    user = UserRepository(session).by_email(args.email)
    if user is None:
        raise NotFound(f"No user has the email {args.email}")
    if args.command == "token":
        return AuthService(session, clock, settings).issue_token(user)
    if args.command == "total":
        rates = RatesClient(settings.rates_url, rates_transport)
        overview = ReportService(session, clock, rates).overview(user)
        return f"{overview.total} {overview.currency}"
    count = ImportService(session, clock).import_csv(user, args.project_id, args.file.read_bytes())
    return f"Imported {count}"


def main() -> None:
    settings = Settings.from_env()
    with make_sessions(make_engine(settings.database_url))() as session:
        try:
            print(run(sys.argv[1:], session, Clock(), settings))
        except AppError as error:
            sys.exit(error.message)


if __name__ == "__main__":
    main()
