name: Merge two projects
difficulty: medium
tags: [projects, cascades]
description: |
  People end up with two projects for one trip. Add `POST /projects/{id}/merge`, which takes
  `{"into": <id>}`, moves the project's expenses there, deletes the emptied project, and answers with
  the one that remains. Merging a project into itself is a 409.
files:
  - app/routes/projects.py
  - app/services/projects.py
  - app/schemas/projects.py
