name: Let services share a transaction
difficulty: hard
tags: [refactor, transactions]
description: |
  Every service method commits by itself, so they can't be combined: a statement with a bad tenth row
  leaves nine expenses behind, and importing the corrected file doubles them. Refactor so that callers
  can choose the transaction's extent.

  Add a context manager `atomic(session)` to `app/db.py`:
  - The outermost block commits when it ends normally. If an exception leaves it, it rolls back
    everything and lets the exception through. The session may already have been used for reading,
    and is usable afterwards.
  - Blocks nest to any depth. An inner block makes nothing permanent. If an exception leaves one, only
    the work done inside it is undone, so an outer block can catch the exception and carry on.
  - Blocks on different sessions have nothing to do with each other.

  Make each write method of `ProjectService` and `ExpenseService` behave as one such block, keeping
  its signature. Called by itself it still commits; called inside a block it shares that block's
  fate; and when it fails it leaves no half-made change in the session.

  Then make importing a statement all or nothing, tags included, whoever calls the import service.
  Responses and error messages don't change. This has to hold on SQLite, in memory and on disk, from
  Python 3.11 on.
files:
  - app/db.py
  - app/services/projects.py
  - app/services/expenses.py
  - app/services/imports.py
  - app/repositories/base.py
  - app/deps.py
