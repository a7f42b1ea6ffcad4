name: Filter the expense list
difficulty: easy
tags: [filtering]
description: |
  The search screen needs filters on `GET /expenses`. All are optional, and an expense has to match
  every one that is given, including the existing `project_id`.

  - `spent_from` and `spent_to`: ISO dates, both inclusive. If `spent_from` is later than
    `spent_to`, answer 422.
  - `currency`: a code in any letter case. One that we don't support answers 422.
  - `tag`: may be repeated, in any letter case. The expense must carry all of the tags asked for.
  - `q`: text that the description contains, ignoring ASCII letter case. Take it literally: people
    search for things like "50%".

  The order and the shape of the results stay as they are, each expense with all of its tags.
expectations:
  - The database does the filtering.
files:
  - app/routes/expenses.py
  - app/services/expenses.py
  - app/repositories/expenses.py
  - app/schemas/expenses.py
  - app/schemas/fields.py
  - app/models.py
