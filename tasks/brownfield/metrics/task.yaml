name: Expose request and order metrics
description: |
  We want graphs. Add `GET /api/staff/metrics/`, guarded like the other staff pages. It answers in
  Prometheus's text format (`text/plain`, one `name{label="value",...} number` per line) with
  three counters. They may live in the process's memory; add no dependency.

  - `shop_requests_total`, with the labels `method`, `route` and `status`: every request to the
    site, however it ends. `route` is the whole URL pattern as Django spells it, with no leading
    slash, such as `api/orders/<int:order_id>/`, or `unmatched` if none matched.
  - `shop_request_seconds_total`, with the label `route`: the time spent on those requests, by
    the site clock.
  - `shop_orders_total`, with the label `status`: how many times an order has entered that status,
    from whichever part of the site. Placing an order counts as `new`. A change that is rolled back
    does not count.

  Requests for the metrics page itself are left out of both request counters.
files:
  - shop/settings.py
  - core/middleware.py
  - core/clock.py
  - backoffice/urls.py
  - backoffice/views.py
  - backoffice/receivers.py
  - orders/models.py
  - orders/signals.py
tags: [metrics, core, signals]
difficulty: medium
