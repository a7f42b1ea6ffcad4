name: Refuse an expense that is sent twice
difficulty: medium
tags: [expenses, callers]
description: |
  A double tap in the mobile app saves an expense twice. Answer 409 to a new expense with the same
  project, description, amount, currency and date as one that was added less than a minute ago.
files:
  - app/services/expenses.py
  - app/routes/expenses.py
  - app/repositories/expenses.py
  - app/errors.py
