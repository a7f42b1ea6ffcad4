name: Add an expense from the command line
difficulty: medium
tags: [cli, helpers]
description: |
  Support wants to enter an expense for a user. Add the command
  `add EMAIL PROJECT_ID AMOUNT CURRENCY DESCRIPTION`, with the amount as on a receipt (`12.50`). The
  expense is dated today, and the command prints `Added <id>`. Bad input is refused like any other
  failure of a command, with no traceback.
files:
  - app/cli.py
