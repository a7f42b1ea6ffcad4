name: Let an administrator erase a user
difficulty: easy
tags: [admin, helpers]
description: |
  People ask us by email to erase them. Add `DELETE /admin/users/{user_id}` (204), which has the same
  effect as if they had closed their account. As with deactivating, not for oneself.
files:
  - app/routes/admin.py
  - app/services/admin.py
