name: Take back shipped orders
difficulty: hard
tags: [orders, payments, signals]
description: |
  Customers sometimes send a parcel back. Add `POST /api/staff/orders/<id>/return/`, which moves a
  `shipped` order to the new, final status `returned` and answers with the order. A return undoes the
  sale just as cancelling a paid order does.
files:
  - backoffice/views.py
  - backoffice/urls.py
  - orders/models.py
