import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.authoring.mine.interface import interface_of
from aspect_ci.authoring.mine.rewrite import Check, read_check
from aspect_ci.authoring.mine.task_file import task_id, task_yaml
from aspect_ci.authoring.mine.the_fix import Internals, without_the_fix
from aspect_ci.authoring.mine.wording import (
    cases_of,
    is_terse,
    request_from,
    without,
    without_paths,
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
    assert is_terse(
        "Fix the totals of a large cart", ["The tests rely on these exact strings: `a`"] * 2
    )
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


def test_a_request_says_neither_how_nor_where():
    message = (
        "fix: totals\n\nTotals are wrong in `shop/cart.py:12`, unlike in my_cart.py.\n\n"
        "`_rounded` cut them.\n\nFix: round last.\n\n## Solution\n\nA Decimal.\n\n## Example\n\n1.5"
    )
    kept = without_the_fix(message, Internals("def _rounded():", ""))
    assert without_paths(kept, ["src/shop/cart.py"]) == (
        "fix: totals\n\nTotals are wrong in the code, unlike in my_cart.py.\n\n## Example\n\n1.5"
    )


def test_only_the_sentences_about_the_code_leave_a_paragraph():
    internals = Internals("net_price(a)\nif a.kind == 'net': sum_up()", "assert net_price(1)")
    message = (
        "Fix prices (fixes #3)\n\n`net_price` is too low, e.g. For gifts. sum_up skips them. "
        "It tests `a.kind=='net'`. Gifts should\ncount. Compare the kinds. Then add them.\n\n"
        "- Refunds count too.\n- Add a regression test."
    )
    assert without_the_fix(message, internals) == (
        "Fix prices\n\n`net_price` is too low, e.g. For gifts. Gifts should\ncount.\n\n"
        "- Refunds count too."
    )


def test_the_titles_of_tests_become_cases_without_their_inputs():
    tests = ["t.py::T::test_empty_cart_is_free[9]", "t.py::test_it", "a.ts::keeps the Hash part"]
    assert cases_of(tests, "") == ['Cases to cover: "empty cart is free", "keeps the Hash part".']
    older = [f"a.ts::urls has part {number}" for number in range(30)]
    assert cases_of(older, "it('has part 7', () => {") == ['Cases to cover: "urls has part 7".']


@pytest.mark.parametrize(
    ("reply", "check"),
    [
        ("VERDICT: unfair\nNo, wait.\n**Verdict: fair**", Check()),
        ("`VERDICT: add`\n- One\n  more.\n* Two.", Check(additions=("One more.", "Two."))),
        ("VERDICT: unfair\nIt mocks a helper.", Check(unfair="It mocks a helper")),
        ("VERDICT: add", Check(unfair="Its tests ask for more.")),
        ("It seems fair.", None),
    ],
)
def test_the_checkers_verdict(reply, check):
    assert read_check(reply) == check


def interface(tmp_path, name, before, after, tests):
    (tmp_path / name).write_text(before)
    test_file = {f"test/test_{name}": tests.encode()}
    return interface_of(Tree(tmp_path, "", {name: ""}), {name: after.encode()}, test_file, tests)


def test_python_names_and_messages_that_tests_need_are_stated(tmp_path):
    before = "def old(a):\n    pass\ndef same(a):\n    pass\nclass Cart:\n    pass\n"
    after = '''\
LIMIT = 3
ERRORS = ["Must be one of: {choices}."]
def old(a, *, strict: bool = False):
    """A cart is far too big."""
    local = 1
    raise ValueError(f"cart is too big (by {a})")
def same(a):
    return a.mode == "net"
def helper():
    pass
def result():
    pass
class Cart:
    def __init__(self, owner):
        self.items = []
    def _peek(self):
        pass
'''
    tests = r"""
from shop import cart
from shop.cart import Cart, old, same
result = old(1, strict=True), same(cart.LIMIT), Cart("a").items, c._peek(), local  # helper
raises(ValueError, match=r"is too big \(by.*"), "far too big", "Must be one of: a, b."
A(mode="net")
"""
    found = interface(tmp_path, "cart.py", before, after, tests)
    assert found.expectations == (
        "Provide `LIMIT`, reachable as `cart.LIMIT`.",
        "The new signature is `old(a, *, strict: bool = False)`.",
        "Provide `Cart.__init__(owner)`.",
        "Provide `Cart.items`.",
        "Provide `Cart._peek()`.",
        "The tests use these new names: `mode`.",
        "The tests rely on these exact strings: `is too big (by`, `Must be one of: a, b.`, `net`.",
        "The tests expect these errors or warnings: `ValueError`.",
    )
    assert found.docs == ("From the documentation of `old`:\nA cart is far too big.",)


def test_an_option_says_nothing_of_the_class_that_ends_up_with_it(tmp_path):
    before = "class Filter:\n    def __init__(self):\n        pass\n"
    after = "class Filter:\n    def __init__(self, compact):\n        self.compact = compact\n"
    after += "class Output:\n    def width(self):\n        pass\n"
    found = interface(tmp_path, "a.py", before, after, "show(compact=True).width()")
    assert found.expectations == ("The tests use these new names: `compact`, `width`.",)


def test_typescript(tmp_path):
    before = "export interface Options { a?: string }\nfunction respond(hooks) {}\n"
    after = """\
export interface Options { a?: string; trailing?: boolean }
/** Joins them. */
export const join = (base: string, { strict = true }: Options): Url => { const inner = 1 }
export function unused() {}
export class Url { parse(text: string) {} }
function respond(event, hooks) { Symbol.for("url.hooks"); throw Error("needs a host") }
"""
    tests = """\
import { join, Url } from "../src/index.ts";
join('a', { trailing: true }); new Url().parse(inner, (event) => Symbol.for("url.hooks"))
throws(/needs a host/)
"""
    found = interface(tmp_path, "url.ts", before + "Symbol.for", after, tests)
    assert found.expectations == (
        "Provide `Options.trailing: boolean`.",
        "Provide `join(base: string, { strict = true }: Options): Url`, importable from "
        "`src/index`.",
        "Provide `Url`, importable from `src/index`.",
        "Provide `Url.parse(text: string)`.",
        "The tests rely on these exact strings: `url.hooks`, `needs a host`.",
    )
    assert found.docs == ("From the documentation of `join`:\nJoins them.",)


def test_another_language_gives_signatures_and_no_words_from_comments(tmp_path):
    before = "func now() Time {\n}\n"
    after = """\
func now(custom *Time) Time { // when provided
}

// New makes one.
func New(
	at Time,
) (ID, error) {
}

var (
	ErrLate = errors.New("late")
)

func generate() ID {
}
"""
    tests = "func TestNew() {\n\tNew(now(nil)) == ErrLate // generate, when provided\n}\n"
    found = interface(tmp_path, "a.go", before, after, tests)
    assert found.expectations == (
        "The new signature is `func now(custom *Time) Time`.",
        "Provide `func New(at Time) (ID, error)`.",
        "The tests use these new names: `ErrLate`.",
    )
    assert found.docs == ("From the documentation of `New`:\nNew makes one.",)
