from collections import Counter
from decimal import Decimal

from sqlalchemy.orm import Session

from app.clients.rates import RatesClient
from app.clock import Clock
from app.models import Expense, User
from app.money import convert
from app.schemas.reports import Overview, ProjectReport, ProjectTotal
from app.services.expenses import ExpenseService
from app.services.projects import ProjectService


class Converter:
    """Converts one report's expenses, asking once for the rate of each currency."""

    def __init__(self, rates: RatesClient, target: str) -> None:
        self.rates = rates
        self.target = target
        self.known: dict[str, Decimal] = {}

    def value_of(self, expense: Expense) -> int:
        if expense.currency not in self.known:
            self.known[expense.currency] = self.rates.rate(expense.currency, self.target)
        return convert(expense.amount, expense.currency, self.target, self.known[expense.currency])


class ReportService:
    def __init__(self, session: Session, clock: Clock, rates: RatesClient) -> None:
        self.rates = rates
        self.projects = ProjectService(session, clock)
        self.expenses = ExpenseService(session, clock)

    def overview(self, user: User) -> Overview:
        converter = Converter(self.rates, user.home_currency)
        lines = [
            ProjectTotal(
                project_id=project.id,
                name=project.name,
                expenses=len(project.expenses),
                total=sum(converter.value_of(expense) for expense in project.expenses),
            )
            for project in self.projects.list_for(user)
        ]
        total = sum(line.total for line in lines)
        return Overview(currency=user.home_currency, total=total, projects=lines)

    def project_report(self, user: User, project_id: int) -> ProjectReport:
        project = self.projects.get(user, project_id)
        expenses = self.expenses.list_for(user, project_id)
        converter = Converter(self.rates, user.home_currency)
        by_tag: Counter[str] = Counter()
        for expense in expenses:
            for name in expense.tag_names:
                by_tag[name] += converter.value_of(expense)
        return ProjectReport(
            project_id=project.id,
            name=project.name,
            expenses=len(expenses),
            total=sum(converter.value_of(expense) for expense in expenses),
            currency=user.home_currency,
            by_tag=by_tag,
        )
