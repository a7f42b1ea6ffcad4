from sqlalchemy.orm import Session

from app.clock import Clock
from app.errors import Conflict, NotFound
from app.models import Project, User
from app.repositories.projects import ProjectRepository


class ProjectService:
    def __init__(self, session: Session, clock: Clock) -> None:
        self.session = session
        self.clock = clock
        self.projects = ProjectRepository(session)

    def get(self, user: User, project_id: int) -> Project:
        project = self.projects.get(project_id)
        if project is None or project.owner_id != user.id:
            raise NotFound("Project not found")
        return project

    def list_for(self, user: User) -> list[Project]:
        return self.projects.for_owner(user.id)

    def create(self, user: User, name: str) -> Project:
        self._require_free_name(user, name)
        project = Project(owner_id=user.id, name=name, created_at=self.clock.now())
        self.projects.add(project)
        self.session.commit()
        return project

    def rename(self, user: User, project_id: int, name: str) -> Project:
        project = self.get(user, project_id)
        if name != project.name:
            self._require_free_name(user, name)
        project.name = name
        self.session.commit()
        return project

    def delete(self, user: User, project_id: int) -> None:
        self.projects.delete(self.get(user, project_id))
        self.session.commit()

    def _require_free_name(self, user: User, name: str) -> None:
        if self.projects.by_name(user.id, name):
            raise Conflict("You already have a project of that name")
