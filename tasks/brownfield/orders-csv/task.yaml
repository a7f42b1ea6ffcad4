name: Export orders as CSV for the bookkeeper
description: |
  The bookkeeper wants a month of orders in a spreadsheet. Add
  `GET /api/staff/orders.csv?month=YYYY-MM`, guarded like the other staff pages. It sends a
  `text/csv` attachment named `orders-YYYY-MM.csv`, in UTF-8 with a byte order mark so that
  Excel reads accents.

  The header is `id,date,customer,status,units,total,paid,note`. One row follows for each order
  placed in that month, whatever its status, oldest first. Months and dates go by the shop's time
  zone.

  - `date` is YYYY-MM-DD, `customer` is the username, and `units` adds up the order's quantities.
  - `total` and `paid` are the API's `total_cents` and `paid_cents`, as plain dollars with two
    decimals, such as `1250.00`.
  - Customers write their own notes and usernames. Commas, quotes and line breaks must survive. A
    value that starts with `=`, `+`, `-`, `@`, a tab or a carriage return gets an apostrophe in
    front, so that the spreadsheet does not take it for a formula.

  A missing or invalid month is a 400 in our usual error shape, with `field` set to `month`.
files:
  - backoffice/views.py
  - backoffice/urls.py
  - orders/models.py
  - core/money.py
  - core/http.py
  - shop/settings.py
tags: [csv-export, backoffice]
difficulty: medium
