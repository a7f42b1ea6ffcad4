name: Let customers close their account
difficulty: medium
tags: [accounts, orders, signals]
description: |
  Add `POST /api/account/close/`. It takes the customer's `password` (403 if it is wrong), cancels
  their orders that are still `new` or `paid`, deactivates the account, and answers 204.
files:
  - accounts/views.py
  - accounts/urls.py
