from fastapi import APIRouter

from app.deps import CurrentUser, Expenses
from app.schemas.expenses import ExpenseChange, ExpenseIn, ExpenseOut, TagOut

router = APIRouter(tags=["expenses"])


@router.get("/expenses", response_model=list[ExpenseOut])
def list_expenses(user: CurrentUser, expenses: Expenses, project_id: int | None = None):
    return expenses.list_for(user, project_id)


@router.post("/expenses", response_model=ExpenseOut, status_code=201)
def create_expense(body: ExpenseIn, user: CurrentUser, expenses: Expenses):
    return expenses.create(user, body)


@router.get("/expenses/{expense_id}", response_model=ExpenseOut)
def read_expense(expense_id: int, user: CurrentUser, expenses: Expenses):
    return expenses.get(user, expense_id)


@router.patch("/expenses/{expense_id}", response_model=ExpenseOut)
def update_expense(expense_id: int, body: ExpenseChange, user: CurrentUser, expenses: Expenses):
    return expenses.update(user, expense_id, body)


@router.delete("/expenses/{expense_id}", status_code=204)
def delete_expense(expense_id: int, user: CurrentUser, expenses: Expenses):
    expenses.delete(user, expense_id)


@router.get("/tags", response_model=list[TagOut])
def list_tags(user: CurrentUser, expenses: Expenses):
    return expenses.tag_usage(user)
