name: Attach a receipt to an expense
difficulty: medium
tags: [uploads]
description: |
  Let people keep one receipt with each expense, stored in the database. There are no migrations to
  write: tables are created at start-up.

  - `PUT /expenses/{id}/receipt` takes a multipart field `file`, replaces any earlier receipt, and
    answers 200 with `{"filename": ..., "content_type": ..., "size": ...}` (size in bytes).
  - Ignore the type that the client declares and go by the first bytes: `%PDF-` is
    `application/pdf`, `89 50 4E 47 0D 0A 1A 0A` is `image/png` and `FF D8 FF` is `image/jpeg`.
    Anything else, an empty file included, answers 415. More than 1 MiB (1,048,576 bytes) answers 413.
    A refused upload leaves the earlier receipt in place.
  - Of the client's file name, keep what follows the last `/` or `\`, and turn each character other
    than ASCII letters, digits, `.`, `-` and `_` into `_`. If nothing is left, use `receipt`.
  - `GET` on the same path returns the bytes with their content type,
    `Content-Disposition: attachment; filename="<the name>"` and `X-Content-Type-Options: nosniff`.
    `DELETE` removes the receipt and answers 204. Both answer 404 if there is none.
  - Expenses gain a boolean `has_receipt` wherever the API returns them.

  Access is that of the expense. However an expense comes to be deleted, its receipt goes with it.
files:
  - app/routes/expenses.py
  - app/services/expenses.py
  - app/repositories/base.py
  - app/schemas/expenses.py
  - app/models.py
  - app/errors.py
  - app/deps.py
  - app/main.py
