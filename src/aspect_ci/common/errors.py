"""Failures that the user can act on. The CLI prints the message and exits with the code."""


class AspectError(Exception):
    """A message that names the cause and the remedy."""

    exit_code = 2


class CheckFailed(AspectError):
    """A gate or a check did not pass."""

    exit_code = 1


class InputError(AspectError):
    """A file, an option or the environment is wrong."""

    exit_code = 2


class Unavailable(AspectError):
    """Too much is missing to judge: a provider, GitHub or this machine failed."""

    exit_code = 3
