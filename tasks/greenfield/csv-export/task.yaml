name: Export expenses as CSV
difficulty: medium
tags: [export, csv]
description: |
  Accountants want a spreadsheet. Add `GET /expenses/export.csv`, with the same expenses, order,
  optional `project_id` and access rules as `GET /expenses`.

  - It is `text/csv` in UTF-8, starting with a byte order mark for Excel's sake, and has
    `Content-Disposition: attachment; filename="expenses.csv"`.
  - The header row, always present, is `spent_on,project,description,amount,currency,tags`.
  - `project` is the project's name. `tags` is the tag names in alphabetical order, joined by `;`.
  - `amount` is in major units with exactly the currency's number of decimal places and no grouping:
    1250 cents is `12.50`.
  - Spreadsheets run a cell that starts with `=`, `+`, `-` or `@` as a formula. Put a single quote in
    front of any such cell.
files:
  - app/routes/expenses.py
  - app/services/expenses.py
  - app/models.py
  - app/money.py
