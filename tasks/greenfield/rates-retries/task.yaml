name: Retry the rate provider within a time budget
difficulty: hard
tags: [retries, timeouts]
description: |
  The rate provider has short outages and sometimes hangs, and reports fail or hang with it. Make
  reports retry, within a time budget. Read the time and wait only through the application's clock.

  Retries
  - Each rate that a report needs gets up to 3 attempts. Retry after a timeout or any other transport
    error, a 429 or a 5xx. Any other status, or a body that we can't read, fails at once.
  - Wait 0.25 s before a rate's second attempt and 0.5 s before its third. If the failed response had
    a `Retry-After` in whole seconds, wait that long instead; ignore the header in any other form.
    Never wait unless an attempt will follow.
  - A failure that isn't retried, or a failed third attempt, answers 503 as today.

  Timeouts
  - One report has 5 s in all for the provider, however many projects and currencies it covers.
    Attempts and waits both use that up. The next report starts afresh.
  - Every request carries an httpx timeout (connect, read, write and pool alike) of 2 s, or of what
    is left of the budget if that is less.
  - If an attempt is due but no time is left for it, or none would be after the wait, give up at once
    and answer 504 with the detail "Exchange rates took too long". A report that has all its rates
    succeeds, however late the last one came.

  Any use of the provider other than a report also gets the 2 s timeout, but keeps its single attempt
  and its present handling of failure.
files:
  - app/clients/rates.py
  - app/services/reports.py
  - app/errors.py
  - app/clock.py
  - app/deps.py
  - app/main.py
