name: Stop querying once per row
difficulty: medium
tags: [performance, n-plus-one]
description: |
  `GET /expenses`, `GET /reports/overview` and `GET /reports/projects/{id}` get slower with every
  record, and the SQL log shows a query for each row. Make each of them send no more SQL statements
  for dozens of projects, expenses and tags than it does for one of each. Their answers must not
  change.

  Don't pay for it elsewhere: listing projects or reading one must still not touch the expenses
  table.
files:
  - app/repositories/expenses.py
  - app/repositories/projects.py
  - app/services/expenses.py
  - app/services/projects.py
  - app/services/reports.py
  - app/schemas/expenses.py
  - app/models.py
