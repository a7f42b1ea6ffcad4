import csv
import io

from sqlalchemy.orm import Session

from app.clock import Clock
from app.errors import Invalid
from app.models import User
from app.money import parse_amount
from app.schemas.expenses import ExpenseIn
from app.services.expenses import ExpenseService
from app.services.projects import ProjectService

REQUIRED_COLUMNS = ("spent_on", "description", "amount", "currency")


class ImportService:
    def __init__(self, session: Session, clock: Clock) -> None:
        self.projects = ProjectService(session, clock)
        self.expenses = ExpenseService(session, clock)

    def import_csv(self, user: User, project_id: int, content: bytes) -> int:
        """Add a statement's rows to a project, and return how many there were."""
        self.projects.get(user, project_id)
        rows = _read_rows(content)
        for number, row in enumerate(rows, start=1):
            try:
                self.expenses.create(user, _to_expense(project_id, row))
            except (ValueError, Invalid) as error:
                raise Invalid(f"Row {number} is not a valid expense") from error
        return len(rows)


def _read_rows(content: bytes) -> list[dict[str, str]]:
    try:
        reader = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), restval="")
        if not set(REQUIRED_COLUMNS) <= set(reader.fieldnames or ()):
            raise Invalid(f"The file needs the columns {', '.join(REQUIRED_COLUMNS)}")
        return list(reader)
    except (UnicodeDecodeError, csv.Error) as error:
        raise Invalid("The file is not CSV in UTF-8") from error


def _to_expense(project_id: int, row: dict[str, str]) -> ExpenseIn:
    return ExpenseIn(
        project_id=project_id,
        description=row["description"],
        amount=parse_amount(row["amount"], row["currency"]),
        currency=row["currency"],
        spent_on=row["spent_on"],
        tags=[name for name in row.get("tags", "").split(";") if name.strip()],
    )
