name: Fix the N+1 queries in the order lists
description: |
  `GET /api/orders/` and `GET /api/staff/packing/` make thousands of queries on a busy day. Each
  should make at most 10, counting authentication, however many orders, customers, lines, coupons
  and payments there are, and however deeply the categories are nested.

  No response anywhere may change: the same fields, values and order, and always current data, so
  please do not solve this with a cache that outlives the request.
files:
  - orders/utils.py
  - orders/views.py
  - orders/models.py
  - catalog/models.py
  - backoffice/views.py
tags: [n-plus-one, orders, performance]
difficulty: hard
