"""The two prompts with which a model words a request, and then checks it against the tests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_MAX_DIFF = 30_000
_MOST_TARGETS = 30
_MOST_ADDED = 5
_REWRITE = """\
Below are notes on a change that was made to a repository, the change, and its tests. Write the \
request that a colleague could have filed before the change was made. The engineer who gets it \
will have the old source, but neither the change nor the tests, and has to pass those tests.

- Say what is wrong or missing, and state as a rule every behaviour that the new tests check, edge \
cases included. A short example may help, but don't list the tests' inputs.
- Give exactly each new name, signature, message and value that the tests rely on.
- Say what a caller observes, never how to bring it about: no cause in the code, algorithm, \
pattern, private helper or line of the change.
- Name no source file, and don't say where the work is to be done.
- Answer with the request alone, in at most 250 words.

# Notes

{notes}

# The change

{source}

# Its tests

{tests}
"""
_CHECK = """\
An engineer will get the request below and the repository's source, but not the tests. Their work \
is accepted only if those tests pass. Decide whether every sound solution of the request would \
pass them. What the code already does, and its conventions, need not be stated.

Reason briefly, and then end in one of three ways:

- The line `VERDICT: fair`, if the request is enough.
- The line `VERDICT: add`, if it lacks a few facts about what callers observe, such as a name, a \
message or an edge case. Below it, give each fact as a line that starts with "- ", worded for the \
engineer, and at most {most}.
- The line `VERDICT: unfair`, if the tests depend on how the work is done, or ask for much that \
the request doesn't. Below it, say why in one sentence.

# The request

{request}

# The tests

{tests}
"""
_VERDICT = re.compile(r"^\W*verdict\W+(fair|add|unfair)\b", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Check:
    unfair: str = ""  # why
    additions: tuple[str, ...] = ()


def tests_section(diff: str, targets: Sequence[str]) -> str:
    listed = "\n".join(f"- {test[:200]}" for test in targets[:_MOST_TARGETS])
    return f"These fail before the change and pass after it:\n{listed}\n\n{diff[:_MAX_DIFF]}"


def rewrite_prompt(notes: str, source: str, tests: str) -> str:
    return _REWRITE.format(notes=notes, source=source[:_MAX_DIFF], tests=tests)


def check_prompt(request: str, tests: str) -> str:
    return _CHECK.format(request=request, tests=tests, most=_MOST_ADDED)


def read_check(reply: str) -> Check | None:
    """None if the reply has no verdict."""
    *before, rest = _VERDICT.split(reply)
    if not before:
        return None
    verdict = before[-1].lower()
    facts = re.findall(r"^[ \t]*[-*] +(\S.*(?:\n[ \t]+[^-*\s].*)*)", rest, re.MULTILINE)
    if verdict == "fair":
        return Check()
    if verdict == "add" and 0 < len(facts) <= _MOST_ADDED:
        return Check(additions=tuple(" ".join(fact.split()) for fact in facts))
    return Check(unfair=" ".join(rest.split()).strip("`*.: ") or "Its tests ask for more.")
