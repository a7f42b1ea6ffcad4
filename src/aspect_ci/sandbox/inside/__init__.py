"""Code that runs inside the sandbox, under the target repo's Python (3.8 or later).

It imports only the standard library and the target's pytest, and its own modules relatively.
"""
