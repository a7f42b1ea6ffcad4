name: Open an account over the phone
difficulty: easy
tags: [accounts, backoffice]
description: |
  Add `POST /api/staff/customers/`, so that staff can open an account for a caller. It takes
  `username`, `email` and an optional boolean `is_trade`, and answers 201 with the `username`. The
  account has no password yet. Otherwise the rules and refusals are those of registering.
files:
  - backoffice/views.py
  - backoffice/urls.py
  - accounts/models.py
