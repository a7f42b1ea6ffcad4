name: Give every error one shape
difficulty: medium
tags: [errors]
description: |
  Clients match on our English messages because errors have nothing else to go on. Every error
  response, ours or the framework's, should gain an `error` object:

      {"detail": ..., "error": {"code": "not_found", "message": "Project not found", "fields": []}}

  - `code` follows the status: 400 `bad_request`, 401 `unauthenticated`, 403 `forbidden`,
    404 `not_found`, 405 `method_not_allowed`, 409 `conflict`, 422 `invalid`, 500 `internal`,
    503 `unavailable`, and `error` for any other.
  - Released apps still read `detail`, so it stays, as do statuses and headers. `message` repeats it,
    and `fields` is empty, except as below.
  - When a request fails validation, `message` is "Request is not valid" and `fields` has one
    `{"field": ..., "message": ...}` for each problem. `field` is the dotted location without its
    first part (`body`, `query` or `path`), such as `amount` or `tags.1`; it is empty when the
    problem is with the whole body. Here `detail` remains a list, but its entries keep only `loc`,
    `msg` and `type`: today they echo the input, passwords included.
  - An unexpected exception answers 500 in the same shape, with "Internal server error" as both
    `detail` and `message`, and nothing about its cause.
files:
  - app/errors.py
  - app/main.py
