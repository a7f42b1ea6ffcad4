name: Expose request metrics
difficulty: medium
tags: [metrics]
description: |
  Operations want to scrape us with Prometheus. Add `GET /metrics`, for administrators only like the
  admin routes, answering `text/plain` in the Prometheus text format. Don't add a dependency.

  - `http_requests_total`, a counter with the labels `method`, `route` and `status`, for example
    `http_requests_total{method="GET",route="/projects/{project_id}",status="200"} 3`.
  - `http_request_duration_seconds`, a histogram with the labels `method` and `route`: the usual
    cumulative `_bucket` series (`le` of `0.1`, `0.5`, `2.5` and `+Inf`), `_sum` and `_count`. Measure
    with the application's clock.

  `route` is the route's template, never the actual path; a path that matches no route gets
  `unmatched`. Refused requests count too, and one that ends in an unhandled exception counts with
  status 500. Requests for `/metrics` itself are left out. Each application starts from nothing.
files:
  - app/main.py
  - app/deps.py
  - app/clock.py
  - app/errors.py
  - app/routes/admin.py
