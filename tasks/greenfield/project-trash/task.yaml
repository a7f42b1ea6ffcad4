name: Move deleted projects to a trash
difficulty: hard
tags: [soft-delete]
description: |
  People delete projects by accident and lose every expense in them. `DELETE /projects/{id}` should
  still answer 204, but move the project to its owner's trash. There are no migrations to write:
  tables are created at start-up.

  - Everywhere but in the two new endpoints, a trashed project and its expenses behave just as
    deleted ones do today: they are in no list, total or count, asking for them or writing to them
    answers 404, and the project's name is free again. So the trash may hold several projects of one
    name.
  - `GET /projects/trash` lists the caller's trashed projects, most recently deleted first, each
    with the usual project fields plus `deleted_at` (ISO 8601 with its zone, by the application's
    clock).
  - `POST /projects/{id}/restore` brings one back, with its expenses, their ids and their tags, and
    answers 200 with the project. It answers 409 if the name has since been taken, and 404 for
    anything that isn't in the caller's trash.
  - Once a project has been in the trash for 30 days, it is no longer listed and can't be restored.
    Clearing out those rows is a job for later.
  - Deleting a single expense stays permanent. So does closing an account (`DELETE /me`), which must
    leave none of the user's rows in the database, trashed or not.
files:
  - app/models.py
  - app/db.py
  - app/routes/projects.py
  - app/schemas/projects.py
  - app/services/projects.py
  - app/services/expenses.py
  - app/repositories/base.py
  - app/repositories/projects.py
  - app/repositories/expenses.py
  - app/repositories/tags.py
