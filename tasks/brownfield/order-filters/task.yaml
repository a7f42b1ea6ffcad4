name: Filter the order list
description: |
  Finding one order in `GET /api/orders/` means scrolling. Please add these optional query
  parameters. They combine, and they only ever narrow what the caller can already see.

  - `status`: one status, or several separated by commas.
  - `from` and `to`: dates as YYYY-MM-DD, both inclusive, compared with the day on which the
    order was placed in the shop's time zone.
  - `sku`: orders with a line for that product, in any letter case. Each order is listed once,
    with all its lines.
  - `customer`: a whole username, in any letter case.

  An unknown status or an invalid date is a 400 in our usual error shape, with `field` naming
  the parameter. An unknown SKU or customer just matches nothing. The body's shape and its
  newest-first order stay as they are.
files:
  - orders/views.py
  - orders/utils.py
  - orders/models.py
  - core/http.py
  - shop/settings.py
tags: [filtering, orders]
difficulty: easy
