name: Enforce a password policy
description: |
  Our insurer wants a real policy for the passwords that people choose: on registering, on
  changing their password and on resetting it. The rules, with their codes:

  1. `too_short`: fewer than 12 characters.
  2. `only_digits`: nothing but digits.
  3. `personal`: contains the username, or the part of the email before the `@`, in any letter
     case. A name of fewer than 4 characters is ignored.
  4. `reused`: one of the account's last three passwords, counting the current one, whoever set
     them.

  A refusal is a 400 in our usual error shape, with `field` set to `password` and `reasons`
  listing the codes of all the broken rules in the order above. It changes nothing: no account is
  made, and tokens and reset codes stay valid. A wrong current password or reset code is still a
  403, whatever the new password is.

  Existing passwords keep working, and passwords that the shop issues are outside the policy.
  Never store a password in readable form. New models need no migration.
files:
  - accounts/utils.py
  - accounts/views.py
  - accounts/models.py
  - core/http.py
tags: [password-policy, accounts]
difficulty: medium
