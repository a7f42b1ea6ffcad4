name: Add timeouts to outbound calls, and retry the gateway
description: |
  Last week a silent remote server tied up every worker, and brief gateway faults lose us sales.

  Timeouts. Every outbound request passes a `timeout` to the opener: 10 seconds for the payment
  gateway and 3 for anything else. A response that breaks off (`http.client.HTTPException`) crashes
  us today; it should count as no answer, like a timeout or a connection error.

  Retries, for gateway charges and refunds only:

  - Retry after no answer or a 429, 502, 503 or 504, and after nothing else. Make at most four
    attempts.
  - Between attempts wait 0.5, 1 and then 2 seconds on the site clock. If the failed response has
    a `Retry-After` of whole seconds, it replaces that one wait; ignore any other form.
  - The attempts and waits of one operation share a budget of 25 seconds on the site clock. Cut
    an attempt's timeout to what is left. If a wait would use up all that is left, give up without
    waiting.
  - Nobody may be charged twice: send an `Idempotency-Key` header that is the same for all
    attempts of one operation, and new for each operation, even with the same card and amount.

  When we give up, our API answers 504 if the last attempt timed out on our side, whether connecting
  or reading, and 502 otherwise. A declined card is still a 402.
files:
  - core/remote.py
  - payments/gateway.py
  - core/clock.py
  - core/http.py
tags: [retries, timeouts, payments]
difficulty: hard
