"""What routes ask for. Shared objects live on `app.state`; services last for one request."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from app.errors import Forbidden, Unauthenticated
from app.models import User
from app.services.admin import AdminService
from app.services.auth import AuthService
from app.services.expenses import ExpenseService
from app.services.imports import ImportService
from app.services.projects import ProjectService
from app.services.reports import ReportService
from app.services.users import UserService


def get_session(request: Request) -> Iterator[Session]:
    """Whatever a service has not committed by the end of the request is rolled back."""
    with request.app.state.sessions() as session:
        yield session


DbSession = Annotated[Session, Depends(get_session)]


async def get_auth(request: Request, session: DbSession) -> AuthService:
    return AuthService(session, request.app.state.clock, request.app.state.settings)


async def get_users(request: Request, session: DbSession) -> UserService:
    return UserService(session, request.app.state.clock, request.app.state.settings)


async def get_admin(request: Request, session: DbSession) -> AdminService:
    return AdminService(session, request.app.state.clock, request.app.state.settings)


async def get_projects(request: Request, session: DbSession) -> ProjectService:
    return ProjectService(session, request.app.state.clock)


async def get_expenses(request: Request, session: DbSession) -> ExpenseService:
    return ExpenseService(session, request.app.state.clock)


async def get_imports(request: Request, session: DbSession) -> ImportService:
    return ImportService(session, request.app.state.clock)


async def get_reports(request: Request, session: DbSession) -> ReportService:
    return ReportService(session, request.app.state.clock, request.app.state.rates)


Auth = Annotated[AuthService, Depends(get_auth)]
Users = Annotated[UserService, Depends(get_users)]
Admin = Annotated[AdminService, Depends(get_admin)]
Projects = Annotated[ProjectService, Depends(get_projects)]
Expenses = Annotated[ExpenseService, Depends(get_expenses)]
Imports = Annotated[ImportService, Depends(get_imports)]
Reports = Annotated[ReportService, Depends(get_reports)]

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def get_token(credentials: Bearer) -> str:
    if credentials is None:
        raise Unauthenticated("Sign in first")
    return credentials.credentials


Token = Annotated[str, Depends(get_token)]


def get_current_user(token: Token, auth: Auth) -> User:
    return auth.user_for(token)


CurrentUser = Annotated[User, Depends(get_current_user)]


async def require_admin(user: CurrentUser) -> User:
    if not user.is_admin:
        raise Forbidden("Administrators only")
    return user
