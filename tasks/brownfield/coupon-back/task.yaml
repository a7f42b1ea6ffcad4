name: Give a coupon back on cancellation
difficulty: easy
tags: [orders, signals]
description: |
  Customers complain that a cancelled order still uses up their coupon. Whenever an order is
  cancelled, give its coupon that use back.
files:
  - orders/views.py
