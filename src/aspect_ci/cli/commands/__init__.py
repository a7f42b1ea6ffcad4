"""One module per command, each with a `command` function.

Every module here is imported on every start, so each imports what it needs inside `command`.
"""
