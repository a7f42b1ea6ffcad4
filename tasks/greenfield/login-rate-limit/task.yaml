name: Slow down password guessing
difficulty: medium
tags: [rate-limiting, auth]
description: |
  Nothing stops somebody from trying passwords at `POST /auth/login` all day. Limit failed sign-ins
  for each email address.

  - A failure counts for 15 minutes by the application's clock: at exactly 15 minutes old it no
    longer does.
  - While an address has 5 failures that count, every attempt for it answers 429, even with the right
    password. `Retry-After` gives the seconds until the next attempt is allowed, rounded up to a whole
    number. Attempts refused in this way are not failures.
  - A successful sign-in wipes that address's failures.
  - All spellings that sign in to the same account share one count. Addresses with no account are
    limited in just the same way, so that the limit doesn't reveal who is registered.
  - Tokens already issued keep working.

  We run one process, so the counts may be kept in memory, but two applications must not share them.
files:
  - app/routes/auth.py
  - app/services/auth.py
  - app/repositories/users.py
  - app/deps.py
  - app/main.py
  - app/errors.py
  - app/clock.py
