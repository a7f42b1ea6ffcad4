name: Limit password guessing
description: |
  Nothing stops anyone from guessing a customer's password all day. Please add a limit.

  - A failure is a wrong password at `POST /api/account/login/`, or a wrong `current` at
    `POST /api/account/password/`. Each counts for exactly 15 minutes by the site clock.
  - Failures are counted per account, however its login is spelled. A login that matches no
    account is limited in the same way, ignoring letter case, so that the limit does not reveal
    who is a customer.
  - While five failures count, both endpoints answer 429 in our usual error shape, even for the
    right password. `Retry-After` gives the seconds until the next attempt is allowed, as a whole
    number rounded up. Attempts refused in this way are not failures.
  - A successful login clears the account's failures. So does getting a new password by any
    route, which is how a locked-out customer gets back in.
  - Tokens already issued keep working everywhere else.

  Keep the counts in the database or in Django's cache. New models need no migration.
files:
  - accounts/utils.py
  - accounts/views.py
  - accounts/models.py
  - core/http.py
  - core/middleware.py
  - core/clock.py
tags: [rate-limiting, accounts]
difficulty: medium
