name: Archive finished projects
difficulty: medium
tags: [projects, callers]
description: |
  Finished projects clutter the project list. Add `POST /projects/{id}/archive` (204). An archived
  project leaves `GET /projects`, and `GET /projects?archived=true` lists only those. No migration is
  needed.
files:
  - app/routes/projects.py
  - app/services/projects.py
  - app/repositories/projects.py
  - app/models.py
