name: Refuse weak passwords
difficulty: easy
tags: [password-policy, auth]
description: |
  We accept one-letter passwords. From now on, a password that somebody chooses, at
  `POST /auth/register` or `PUT /me/password`, has to pass these rules:

  | Code | Broken when the password |
  |---|---|
  | `too_short` | has fewer than 12 characters |
  | `no_letter` | has no letter (any alphabet counts) |
  | `no_digit` | has no digit |
  | `contains_email` | contains the part of the user's email before the `@`, ignoring case; skip this rule if that part has fewer than 3 characters |

  A weak password, even an empty one, changes nothing and answers 422 with
  `{"detail": "Password is too weak", "problems": [...]}`, listing the code of every broken rule in
  the table's order. A wrong current password still answers 403, however weak the new one is.

  Existing passwords keep working, and the rules don't apply to passwords that we generate.
files:
  - app/services/users.py
  - app/routes/auth.py
  - app/routes/me.py
  - app/schemas/users.py
  - app/schemas/fields.py
  - app/errors.py
