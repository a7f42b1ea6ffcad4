from sqlalchemy import func, select

from app.models import Project
from app.repositories.base import Repository


class ProjectRepository(Repository):
    def get(self, project_id: int) -> Project | None:
        return self.session.get(Project, project_id)

    def by_name(self, owner_id: int, name: str) -> Project | None:
        query = select(Project).where(Project.owner_id == owner_id, Project.name == name)
        return self.session.scalar(query)

    def for_owner(self, owner_id: int) -> list[Project]:
        query = select(Project).where(Project.owner_id == owner_id).order_by(Project.id)
        return list(self.session.scalars(query))

    def count(self) -> int:
        return self.session.scalar(select(func.count(Project.id)))
