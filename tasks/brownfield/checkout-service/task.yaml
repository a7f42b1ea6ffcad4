name: Move checkout into an all-or-nothing service
description: |
  Checkout and reorder each build orders in their own way inside the views, and when one fails
  halfway we are left with missing stock, a spent coupon or an empty order. The coming phone-order
  tool needs the same logic without a request.

  Add `place_order(user, items, postcode, note="", coupon="")` in `orders/services.py`, and have
  both views use it. `items` is a list of `(sku, quantity)` pairs and `coupon` is a code. It
  returns the saved `Order`.

  - Prices, coupons, shipping and the `order_placed` signal work as at checkout today.
  - A product named more than once, in any letter case, becomes one line with the quantities added.
  - Refusals raise `ApiError`: 400 for no items or any quantity below 1; 400 with `field` set to
    `coupon` for a bad coupon; 404 with the `sku` as given for an unknown product; 409 with `sku`
    for short stock.
  - It is all or nothing. If anything fails, even unexpectedly, there is no order, stock and
    coupon are untouched, and no email of any kind goes out. The same holds if the caller wraps it
    in a transaction that is later rolled back.
  - Once it is committed, the same emails go out as today.

  Both endpoints keep their validation, statuses and successful responses.
files:
  - orders/views.py
  - orders/models.py
  - orders/shipping.py
  - catalog/stock.py
  - catalog/utils.py
  - core/http.py
tags: [refactor, orders, transactions, signals]
difficulty: hard
