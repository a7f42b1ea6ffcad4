name: Write off damaged stock
difficulty: easy
tags: [backoffice, catalog, signals]
description: |
  Staff need to write off damaged goods. Add `POST /api/staff/products/<sku>/write-off/`, which takes
  a `quantity` of at least 1 and answers with the `stock` that is left. Stock leaves just as it does
  in a sale, and asking for more than we hold is refused in the same way.
files:
  - backoffice/views.py
  - backoffice/urls.py
  - catalog/models.py
