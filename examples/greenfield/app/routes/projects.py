from fastapi import APIRouter, UploadFile

from app.deps import CurrentUser, Imports, Projects
from app.schemas.projects import ProjectIn, ProjectOut

router = APIRouter(prefix="/projects", tags=["projects"])


@router.get("", response_model=list[ProjectOut])
def list_projects(user: CurrentUser, projects: Projects):
    return projects.list_for(user)


@router.post("", response_model=ProjectOut, status_code=201)
def create_project(body: ProjectIn, user: CurrentUser, projects: Projects):
    return projects.create(user, body.name)


@router.get("/{project_id}", response_model=ProjectOut)
def read_project(project_id: int, user: CurrentUser, projects: Projects):
    return projects.get(user, project_id)


@router.patch("/{project_id}", response_model=ProjectOut)
def rename_project(project_id: int, body: ProjectIn, user: CurrentUser, projects: Projects):
    return projects.rename(user, project_id, body.name)


@router.delete("/{project_id}", status_code=204)
def delete_project(project_id: int, user: CurrentUser, projects: Projects):
    projects.delete(user, project_id)


@router.post("/{project_id}/import", status_code=201)
def import_statement(project_id: int, file: UploadFile, user: CurrentUser, imports: Imports):
    return {"imported": imports.import_csv(user, project_id, file.file.read())}
