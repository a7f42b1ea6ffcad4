name: Preview a conversion
difficulty: easy
tags: [reports, money, helpers]
description: |
  The expense form wants to show what an amount is worth at home. Add
  `GET /reports/convert?amount=&currency=`, which answers `{"amount": ..., "currency": ...}` in the
  caller's home currency, as a report would count it. It accepts what an expense does.
files:
  - app/routes/reports.py
  - app/clients/rates.py
  - app/main.py
