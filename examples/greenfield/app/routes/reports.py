from fastapi import APIRouter

from app.deps import CurrentUser, Reports
from app.schemas.reports import Overview, ProjectReport

router = APIRouter(prefix="/reports", tags=["reports"])


@router.get("/overview", response_model=Overview)
def overview(user: CurrentUser, reports: Reports):
    return reports.overview(user)


@router.get("/projects/{project_id}", response_model=ProjectReport)
def project_report(project_id: int, user: CurrentUser, reports: Reports):
    return reports.project_report(user, project_id)
