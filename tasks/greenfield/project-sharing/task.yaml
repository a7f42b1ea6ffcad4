name: Share a project with viewers and editors
difficulty: hard
tags: [permissions]
description: |
  Teams want to work on one project together. Let an owner add members, each a `viewer` or an
  `editor`. There are no migrations to write: tables are created at start-up.

  Members
  - `PUT /projects/{id}/members` with `{"email": ..., "role": ...}` adds a member or changes their
    role, and answers 200 with `{"user_id": ..., "email": ..., "role": ...}`. An unknown email answers
    404, the owner's own 409, and any other role 422.
  - `GET /projects/{id}/members` lists those objects by user id. The owner isn't among them.
  - `DELETE /projects/{id}/members/{user_id}` answers 204, or 404 if that user isn't a member.

  Who may do what
  - A viewer may read the project, its members, its expenses (singly or with `?project_id=`) and its
    report, and may remove themselves.
  - An editor may also add, import, change and delete its expenses.
  - Only the owner may rename or delete the project, add members, change roles or remove others.
  - A member who tries more than their role allows gets 403. Everybody else gets the same 404 as
    today.

  Also
  - `GET /projects` includes projects shared with the caller, all in order of id. Whatever else
    speaks of "my" records (the unfiltered expense list, tags, the overview) still covers only what
    the caller owns.
  - The tags on a project's expenses belong to its owner, whoever sets them.
  - Moving an expense takes the right to edit both projects. Given that, it answers 409 if their
    owners differ.
  - Memberships end with the project or with either person's account. A member who closes their
    account leaves the project and its expenses intact.
files:
  - app/models.py
  - app/routes/projects.py
  - app/schemas/projects.py
  - app/services/projects.py
  - app/services/expenses.py
  - app/services/imports.py
  - app/repositories/base.py
  - app/repositories/projects.py
  - app/repositories/expenses.py
  - app/repositories/users.py
  - app/errors.py
  - app/db.py
