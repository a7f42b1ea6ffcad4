name: Give every API error one shape
description: |
  The app team has to match on our error messages, and some errors reach them as HTML or with no
  body. Every response under `/api/` with a status of 400 or more should be a JSON object with:

  - `error`: a message. Those we send as JSON today stay word for word.
  - `status`: the HTTP status, as a number.
  - `code`: `invalid` (400), `unauthenticated` (401), `payment_declined` (402), `forbidden` (403),
    `not_found` (404), `method_not_allowed` (405), `conflict` (409), `internal` (500),
    `upstream_failed` (502), or `error` for any other status.
  - whatever further keys that error has today, such as `field`.

  That includes unknown URLs, missing objects, wrong methods (keep the `Allow` header) and
  unexpected exceptions, whose text must not reach the client. A 401 also gains the header
  `WWW-Authenticate: Token`.

  Statuses and successful responses do not change. Nor does any response outside `/api/`, since
  other companies' programs read those.
files:
  - core/http.py
  - core/middleware.py
  - shop/settings.py
  - shop/urls.py
tags: [error-schema, core]
difficulty: medium
