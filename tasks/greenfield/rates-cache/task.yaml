name: Cache exchange rates for reports
difficulty: medium
tags: [caching]
description: |
  The rate provider bills by the request and every report asks it afresh. Cache what reports fetch,
  in memory, across requests and users. Ages go by the application's clock.

  - One answer from the provider holds all the rates for a base currency. Reuse it for any target
    currency while it is less than 10 minutes old, then fetch it again.
  - If that fetch fails, use the old answer as long as it is less than 24 hours old. Otherwise the
    report answers 503, as it does today.
  - A failure isn't remembered and doesn't make the old answer any younger: the next report tries the
    provider again.

  The cache is for conversions in reports only. Any other use of the provider must keep reaching it
  every time. Two applications must not share a cache.
files:
  - app/clients/rates.py
  - app/services/reports.py
  - app/deps.py
  - app/main.py
  - app/clock.py
