name: Download my data as JSON
difficulty: easy
tags: [export, json]
description: |
  People have a right to a copy of their data. Add `GET /me/export` for a signed-in user, answering
  with JSON of exactly this shape:

      {
        "exported_at": "2025-03-01T09:30:00Z",
        "user": {"email": "...", "name": "...", "home_currency": "EUR"},
        "tags": ["food", "travel"],
        "projects": [
          {
            "name": "Trip",
            "expenses": [
              {"description": "Taxi", "amount": 1250, "currency": "EUR",
               "spent_on": "2025-02-27", "tags": ["travel"]}
            ]
          }
        ]
      }

  `exported_at` is the application clock's time, in ISO 8601 with its zone. Projects come oldest
  first, including empty ones. A project's expenses come by `spent_on`, earliest first, then in the
  order they were added. Tag lists are alphabetical, and the top one includes tags that are no
  longer on any expense. Amounts stay in minor units.

  Send it as a download, with `Content-Disposition: attachment; filename="tally-2025-03-01.json"`
  (the date of the export) and `Cache-Control: no-store`.
files:
  - app/routes/me.py
  - app/deps.py
  - app/models.py
  - app/clock.py
  - app/services/projects.py
  - app/services/expenses.py
  - app/schemas/expenses.py
