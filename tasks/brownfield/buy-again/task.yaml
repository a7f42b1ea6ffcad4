name: List what a customer has bought
difficulty: easy
tags: [accounts, catalog, helpers]
description: |
  The app wants a "buy again" shelf. Add `GET /api/account/bought/`, which answers `{"products": [...]}`
  with each product that the caller has had shipped, once, sorted by name, and exactly as the product
  list shows it to them.
files:
  - accounts/views.py
  - accounts/urls.py
  - orders/models.py
