from sqlalchemy import func, select

from app.models import Expense, Project
from app.repositories.base import Repository


class ExpenseRepository(Repository):
    def get(self, expense_id: int) -> Expense | None:
        return self.session.get(Expense, expense_id)

    def for_owner(self, owner_id: int, project_id: int | None = None) -> list[Expense]:
        """Newest first."""
        query = select(Expense).join(Expense.project).where(Project.owner_id == owner_id)
        if project_id is not None:
            query = query.where(Expense.project_id == project_id)
        query = query.order_by(Expense.spent_on.desc(), Expense.id.desc())
        return list(self.session.scalars(query))

    def count(self) -> int:
        return self.session.scalar(select(func.count(Expense.id)))
