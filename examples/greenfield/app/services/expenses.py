from sqlalchemy.orm import Session

from app.clock import Clock
from app.errors import Invalid, NotFound
from app.models import Expense, User
from app.repositories.expenses import ExpenseRepository
from app.repositories.tags import TagRepository
from app.schemas.expenses import ExpenseChange, ExpenseIn, TagOut
from app.services.projects import ProjectService


class ExpenseService:
    def __init__(self, session: Session, clock: Clock) -> None:
        self.session = session
        self.clock = clock
        self.expenses = ExpenseRepository(session)
        self.tags = TagRepository(session)
        self.projects = ProjectService(session, clock)

    def get(self, user: User, expense_id: int) -> Expense:
        expense = self.expenses.get(expense_id)
        if expense is None or expense.project.owner_id != user.id:
            raise NotFound("Expense not found")
        return expense

    def list_for(self, user: User, project_id: int | None = None) -> list[Expense]:
        if project_id is not None:
            self.projects.get(user, project_id)
        return self.expenses.for_owner(user.id, project_id)

    def create(self, user: User, data: ExpenseIn) -> Expense:
        project = self.projects.get(user, data.project_id)
        self._require_past(data)
        expense = Expense(
            **data.model_dump(exclude={"tags"}),
            tags=self.tags.ensure(project.owner_id, data.tags),
            created_at=self.clock.now(),
        )
        self.expenses.add(expense)
        self.session.commit()
        return expense

    def update(self, user: User, expense_id: int, change: ExpenseChange) -> Expense:
        expense = self.get(user, expense_id)
        self._require_past(change)
        fields = change.model_dump(exclude_none=True)
        if "project_id" in fields:
            expense.project = self.projects.get(user, fields.pop("project_id"))
        if "tags" in fields:
            expense.tags = self.tags.ensure(user.id, fields.pop("tags"))
        for field, value in fields.items():
            setattr(expense, field, value)
        self.session.commit()
        return expense

    def delete(self, user: User, expense_id: int) -> None:
        self.expenses.delete(self.get(user, expense_id))
        self.session.commit()

    def tag_usage(self, user: User) -> list[TagOut]:
        return [TagOut(name=name, expenses=count) for name, count in self.tags.usage(user.id)]

    def _require_past(self, data: ExpenseIn | ExpenseChange) -> None:
        if data.spent_on and data.spent_on > self.clock.now().date():
            raise Invalid("An expense cannot be dated in the future")
