name: Put an order on hold
difficulty: medium
tags: [orders, backoffice, signals]
description: |
  When a paid order looks like fraud, staff want to pause it. Add `POST /api/staff/orders/<id>/hold/`,
  which moves a `paid` order to the new status `held`, and `.../release/`, which moves a held order
  back. Both answer with the order, or 409. A held order can't be packed, shipped or cancelled, and
  it is still a sale.
files:
  - backoffice/views.py
  - backoffice/urls.py
  - orders/models.py
