name: Refuse weak passwords
difficulty: easy
tags: [password-policy, auth, callers]
description: |
  We accept one-letter passwords. From now on, one that somebody chooses must have at least 12
  characters and not contain their email address, in any letter case. Answer 422 otherwise.
files:
  - app/services/users.py
  - app/routes/auth.py
  - app/routes/me.py
  - app/errors.py
