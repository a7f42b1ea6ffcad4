import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.authoring.mine import (
    interface_of,
    is_terse,
    request_from,
    task_id,
    task_yaml,
    without,
)
from aspect_ci.records.suite import Tree

PULL = """\
<!-- Describe your change. -->\r
Totals ignore the discount, see https://example.com/a/b/pull/3/files\r
\r
```diff\r
-    return 1\r
+    return 2\r
```\r
\r
```python\r
total([10], 0.5)\r
```\r
\r
- [x] Added tests\r
Fixes #12\r
"""


def test_a_request_keeps_the_words_and_loses_the_paperwork():
    messages = [
        "Merge pull request #3 from ann/fix\n\nApply the discount",
        "Apply the discount (#3)\n\nSigned-off-by: Ann <ann@example.com>",
    ]
    assert request_from(["Apply the discount", PULL, *messages]) == (
        "Apply the discount\n\nTotals ignore the discount, see\n\n```python\ntotal([10], 0.5)\n```"
    )
    assert request_from(["Raise `KeyError`", "Raise KeyError"]) == "Raise `KeyError`"
    assert is_terse("Fix #12, #13 and #14")
    assert not is_terse("Totals ignore the discount that is passed in. " * 2)


def test_quoted_solution_lines_go_with_their_code_block():
    request = "Use `return  a*(1-b)` here.\n```\nx = 1\nreturn a * (1 - b)\n```\n```\nkeep()\n```"
    assert without(request, ["return a * (1 - b)"]) == "Use `[…]` here.\n[…]\n```\nkeep()\n```"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(["```", "\n", "<!--", "diff", " #1"])).map("".join))
def test_any_message_gives_a_file_that_reads_back_and_a_safe_id(text):
    request = request_from([text])
    assert yaml.safe_load(task_yaml({"description": request}, "# x\n")) == {"description": request}
    assert task_id(text, "abcdef123").replace("-", "").isalnum()


def expectations(tmp_path, name, before, after, tests):
    (tmp_path / name).write_text(before)
    test_file = {f"test_{name}": tests.encode()}
    tree = Tree(tmp_path, "", {name: ""})
    return interface_of(tree, {name: after.encode()}, test_file, tests).expectations


def test_python_names_and_messages_that_tests_need_are_stated(tmp_path):
    before = "def old(a):\n    pass\ndef same(a):\n    pass\nclass Cart:\n    pass\n"
    after = '''\
LIMIT = 3
ERRORS = ["Must be one of: {choices}."]
def old(a, *, strict: bool = False):
    """A cart is far too big."""
    local = 1
    raise ValueError(f"cart is too big: {a}")
def same(a):
    pass
def helper():
    pass
class Cart:
    def __init__(self, owner):
        self.items = []
    def _peek(self):
        pass
'''
    tests = """\
old(1, strict=True), same(LIMIT), Cart("a").items, c._peek(), local  # helper
raises(match="is too big"), "far too big", "Must be one of: a, b."
"""
    assert expectations(tmp_path, "cart.py", before, after, tests) == (
        "The tests expect cart.py to have `LIMIT`, `old(a, *, strict)`, `Cart.__init__(owner)`, "
        "`Cart.items`, `Cart._peek()`.",
        "The tests look for the text `Must be one of:`.",
        "The tests look for the text `is too big`.",
    )


def test_typescript_and_other_languages(tmp_path):
    before = "export interface Options { a?: string }\n"
    after = """\
export interface Options { a?: string; trailing?: boolean }
export const join = (base: string, { strict = true }: Options) => { const inner = 1 }
export function unused() {}
export class Url { parse(text: string) {} }
"""
    tests = "join('a', { trailing: true }); new Url().parse(inner)"
    assert expectations(tmp_path, "url.ts", before, after, tests) == (
        "The tests expect url.ts to have `Options.trailing`, `join(base, strict)`, `Url`, "
        "`Url.parse(text)`.",
    )
    assert expectations(tmp_path, "a.go", "func Old()", "func Old()\nfunc New()", "New(Old())") == (
        "The tests expect a.go to have `New`.",
    )
