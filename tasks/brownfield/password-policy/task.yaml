name: Refuse weak passwords
difficulty: easy
tags: [password-policy, accounts, callers]
description: |
  Our insurer wants stronger passwords. One that a customer chooses must have at least 12 characters,
  and not be only digits. Refuse others as we refuse short ones today.
files:
  - accounts/utils.py
  - accounts/views.py
