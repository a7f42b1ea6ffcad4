name: Let customers download their data as JSON
description: |
  People write in to ask what we hold on them. Add `GET /api/account/export/`, for anyone who is
  logged in (401 otherwise; other methods are 405). It sends a JSON attachment named
  `account-<id>.json`, after the caller's user id, with exactly these keys:

  - `exported_at`: the site clock's time, in ISO 8601 with an offset.
  - `account`: the same object as `GET /api/account/`.
  - `orders`: the orders that the caller placed, oldest first, each as `GET /api/orders/<id>/`
    shows it.
  - `reviews`: the caller's reviews sorted by SKU, each with `sku`, `stars` and `text`.

  Employees shop here too, and get the same export as anyone else. It must hold nobody else's
  data, and no token, password hash or staff notes.
files:
  - accounts/views.py
  - accounts/urls.py
  - accounts/models.py
  - catalog/models.py
  - orders/utils.py
  - core/clock.py
tags: [json-export, accounts]
difficulty: easy
