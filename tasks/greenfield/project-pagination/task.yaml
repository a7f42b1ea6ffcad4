name: Page the project list
difficulty: easy
tags: [pagination]
description: |
  Some customers have hundreds of projects and the mobile app loads them all at once. Please page
  `GET /projects`.

  - It takes `limit` (1 to 100, default 20) and `offset` (0 or more, default 0). Anything outside
    those ranges answers 422.
  - The body stays a plain JSON array, oldest project first. Past the end it is empty.
  - An `X-Total-Count` header gives the number of projects that the caller has in all, whatever the
    page.
expectations:
  - The database does the paging and the counting.
  - Nothing but this endpoint changes.
files:
  - app/routes/projects.py
  - app/services/projects.py
  - app/repositories/projects.py
