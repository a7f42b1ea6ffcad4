name: Show a project's total
difficulty: medium
tags: [projects, reports, helpers]
description: |
  The project screen makes a second request just for the total. Add `total` to `GET /projects/{id}`:
  the same figure as in the project's report. If exchange rates are unavailable it is null, and the
  project still opens.
files:
  - app/routes/projects.py
  - app/services/projects.py
  - app/schemas/projects.py
