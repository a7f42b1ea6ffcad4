import pytest

from aspect_ci.edits import Scope, read_answer
from aspect_ci.edits.kinds import MAX_EDITS, MAX_FILE
from aspect_ci.records.answer import MAX_ANSWER, Answer, Change, Unusable

OLD = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
NEW = OLD.replace("return 2", "return 22")
APP = {"app/m.py": OLD}


def block(search, replace):
    return f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"


def edit(path, search, replace):
    return f"{path}\n```python\n{block(search, replace)}```\n"


def texts(change):
    assert isinstance(change, Change), change
    return {path: content and content.decode() for path, content in change.files.items()}


def refusal(result):
    assert isinstance(result, Unusable), result
    return f"{result.status}: {result.reason}"


BLOCK = block("    return 2\n", "    return 22\n")
HUNK = " def two():\n-    return 2\n+    return 22\n"
DRAFT = edit("app/m.py", "return 1\n", "return 11\n")
HEADERS = "--- a/app/m.py\n+++ b/app/m.py\n"
LABELS = [
    "app/m.py",
    "./app/m.py",
    "app\\m.py",
    "`app/m.py`",
    "**app/m.py**",
    "### `app/m.py`",
    "## File: app/m.py",
    "**File:** `app/m.py`",
    "**File: app/m.py**",
    "1. **`app/m.py`** (modified)",
    "### 2. Update `app/m.py`",
    "**1. app/m.py**",
    "app/m.py:\n",
    "# filepath: app/m.py",
    '<file path="app/m.py">',
    "Here is the updated `app/m.py`:",
    "Here is the new version of `app/m.py`:",
    "m.py",
]
SAME_EDIT = [
    *(f"{label}\n```python\n{body}```" for label in LABELS for body in (BLOCK, NEW)),
    f"```python\n# filepath: app/m.py\n{NEW}```",
    f"```python\n// filepath: app\\m.py\n{NEW}```",
    f"```python\n# app/m.py\n{NEW}```",
    f"```python:app/m.py\n{NEW}```",
    f'```python title="app/m.py"\n{BLOCK}```',
    f"app/m.py\n~~~\n{NEW}~~~",
    f"```python\napp/m.py\n{BLOCK}```",
    f"```python\n# filepath: app/m.py\n{BLOCK}```",
    f"app/m.py\n```\npython\n{BLOCK}```",
    f"app/m.py\n{BLOCK}",
    f"app/m.py\n<source>python\n{BLOCK}</source>",
    f"app/m.py\n{BLOCK}```",
    f"```python\n{BLOCK}```",
    f"In `app/m.py`, change the number.\n\n```python\n{BLOCK}```",
    f"````markdown\napp/m.py\n```python\n{BLOCK}```\n````",
    f"app/m.py\n```python\n{BLOCK}```\n\nThen run:\n```\npytest\n```\nand\n```bash\nls\n```",
    f"app/m.py\n```python\n{NEW}```\nRun it with\n```\npytest\n```",
    f"app/m.py\n```python\n{BLOCK}```\n\n**app/m.py**\n```bash\npython app/m.py\n```",
    f"The code in `app/m.py`:\n```python\nreturn 2\n```\napp/m.py\n```python\n{BLOCK}```",
    f"<think>\n{edit('app/m.py', 'wrong', '')}</think>\napp/m.py\n```\n{BLOCK}```",
    "- app/m.py\n" + "".join(f"  {line}\n" for line in ["```", *BLOCK.splitlines(), "```"]),
    f"app/m.py\n```python\n{BLOCK}```".replace("\n", "\r\n"),
    edit("app/m.py", "return 2\n", "return 22\n"),
    edit("app/m.py", "return 2\n", "    return 22\n"),
    edit("app/m.py", "    return 2  \n", "    return 22\n"),
    edit("app/m.py", "\n    return 2\n\n", "\n    return 22\n\n"),
    edit("app/m.py", "  def two():\n      return 2\n", "  def two():\n      return 22\n"),
    edit("app/m.py", "    return 2\n", "    return 22\n=======\n"),
    edit("app/m.py", "two():\n    return 2\n", "two():\n    return 22\n"),
    edit("app/m.py", "    return 2\n", "    return 3\n") + edit("", "return 3\n", "return 22\n"),
    f"```diff\n{HEADERS}@@ -5,2 +5,2 @@\n{HUNK}```",
    f"```diff\n{HEADERS}@@ -1,9 +1,1 @@\n{HUNK}```",
    f"```diff\n{HEADERS}@@ -5,1 +5,1 @@\n{HUNK}```",
    f"```diff\n{HEADERS}@@ ... @@\n{HUNK[1:]}```",
    f"```\n--- app\\m.py\n+++ app\\m.py\n@@\n{HUNK}```",
    f"app/m.py\n```diff\n{HUNK}```",
    f"```diff\n# filepath: app/m.py\n{HUNK}```",
    f"diff --git a/app/m.py b/app/m.py\n{HEADERS}@@ -5,2 +5,2 @@\n{HUNK}\n- Doubles the digit.",
    f"*** Begin Patch\n*** Update File: app/m.py\n@@\n{HUNK}*** End Patch",
    f"*** Begin Patch\n*** Update File: app/m.py\n{HUNK}*** End Patch\n- Doubles the digit.",
    f"```bash\napply_patch <<EOF\n*** Begin Patch\n*** Update File: app/m.py\n{HUNK}"
    "*** End Patch\nEOF\n```",
    *(
        f"{opening}{DRAFT}{closing}app/m.py\n{BLOCK}"
        for opening, closing in [
            ("", "</think>\n\n"),
            ("", "</think>"),
            ("", "No, the other one.</think>\n"),
            ("Sure.\n<thinking>\n", "</thinking>\n"),
            ("[THINK]", "[/THINK]"),
            ("", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ]
    ),
]


@pytest.mark.parametrize("text", SAME_EDIT)
def test_every_way_of_writing_an_edit_gives_the_same_file(answer, text):
    change = answer(text, APP, shown=("app/m.py",))
    assert texts(change) == {"app/m.py": NEW}
    assert (change.lines_added, change.lines_removed) == (1, 1)


FENCED = [
    ("README.md", "# Use\n\n```bash\nrun\n```\n\nMore.\n"),
    ("README.md", "# Use\n\n```\nrun\n```\n\nThen:\n```\nstop\n```\n"),
    ("README.md", "Install\n=======\n\n```\npip install .\n```\n"),
    ("doc.py", 'def f():\n    """\n    ```\n    f()\n    ```\n    """\n'),
    ("doc.py", 'HELP = """\n```\nf()\n```\n"""\nx = 1\n'),
]


@pytest.mark.parametrize("ticks", ["```", "````"])
@pytest.mark.parametrize(("path", "content"), FENCED)
@pytest.mark.parametrize("as_block", [False, True])
def test_a_file_with_fences_is_written_whole(answer, ticks, path, content, as_block):
    body = block("", content) if as_block else content
    text = f"{path}\n{ticks}\n{body}{ticks}\n\napp/m.py\n```\n{NEW}```\nRun:\n```\npytest\n```"
    assert texts(answer(text, APP)) == {path: content, "app/m.py": NEW}


@pytest.mark.parametrize("reasoning", ["", f"{DRAFT}</think>\n", f"<think>{DRAFT}</think>"])
def test_a_reasoning_tag_inside_an_edit_is_content(answer, reasoning):
    content = 'END = """\n</think>\n"""\n'
    text = f"{reasoning}app/m.py\n{BLOCK}Split at `</think>`.\n" + edit("tags.py", "", content)
    text += "It now stops at </think>\n\nDone."
    assert texts(answer(text, APP)) == {"app/m.py": NEW, "tags.py": content}


CLASSES = "".join(
    f"class {name}:\n    def get(self):\n        pass\n\n    def put(self, x):\n        pass\n"
    for name in ("A", "B")
)
PASS = "-        pass\n+        new\n"


@pytest.mark.parametrize(
    ("hunks", "lines", "replaced"),
    [
        (f"@@ class B:\n{PASS}", [8], 1),
        (f"@@ def put(...)\n{PASS}", [5], 1),
        (f"@@ class B\n@@     def put(self, x):\n{PASS}", [11], 1),
        (f"@@ def put(self, x):\n{PASS}@@ def put(self, x):\n{PASS}", [5, 11], 1),
        (f"@@ -1,1 +1,1 @@ class B:\n{PASS}", [8], 1),
        (f"@@\n{PASS}*** End of File\n", [11], 1),
        ("@@ class B:\n@@ def get(self):\n+        new\n", [8], 0),
        ("@@\n+        new\n*** End of File\n", [12], 0),
    ],
)
def test_hunks_are_placed_by_the_lines_that_they_name(answer, hunks, lines, replaced):
    wanted = CLASSES.splitlines(keepends=True)
    for line in lines:
        wanted[line : line + replaced] = ["        new\n"]
    text = f"*** Begin Patch\n*** Update File: c.py\n{hunks}*** End Patch"
    assert texts(answer(text, {"c.py": CLASSES})) == {"c.py": "".join(wanted)}


@pytest.mark.parametrize("hunk", [PASS, "+        new\n"])
def test_a_hunk_under_an_absent_line_is_refused(answer, hunk):
    text = f"*** Begin Patch\n*** Update File: c.py\n@@ class C:\n{hunk}*** End Patch"
    assert refusal(answer(text, {"c.py": CLASSES})).startswith("bad_edit")


def test_an_answer_that_its_provider_calls_complete_is_never_truncated(repo):
    def read(text):
        return read_answer(Answer(text=text, served_by="a-model"), Scope(repo(APP)))

    for text in (
        f"app/m.py\n```python\n{BLOCK}",
        f"app/m.py\n```python\n{NEW}",
        f"{HEADERS}@@ -5,3 +5,4 @@\n{HUNK}",
    ):
        assert texts(read(text)) == {"app/m.py": NEW}
    assert "bad_edit: The answer never closes" in refusal(read("app/m.py\n<<<<<<< SEARCH\nx\n"))


def test_a_heading_underline_is_not_the_divider(answer):
    text = edit("a.rst", "Install\n=======\nold\n", "Install\n=======\nnew\n")
    assert texts(answer(text, {"a.rst": "Install\n=======\nold\n"})) == {
        "a.rst": "Install\n=======\nnew\n"
    }


@pytest.mark.parametrize(
    "second",
    [
        "b.py",
        "b.py\n```python",
        "```python\n# filepath: b.py\nx =",
        "b.py\n```\n<<<<<<< SEARCH\n=======\nx = 1\n",
        "b.py\n```\n" + block("", "x = 1\n"),
        f"{HEADERS}@@ -1,2 +1,3 @@\n def one():\n",
        f"{HEADERS}@@ -1,2 +1,2 @@\n def one():\n-    return 1\n",
    ],
)
def test_cut_off_in_its_second_file(answer, second):
    text = edit("a.py", "", "a = 1\n") + "\n" + second
    assert refusal(answer(text, APP)).startswith("truncated")


@pytest.mark.parametrize(
    ("ending", "status"),
    [("missing", "missing"), ("truncated", "truncated"), ("refused", "no_edit")],
)
def test_the_ending_outranks_the_text(repo, ending, status):
    said = Answer(text=f"app/m.py\n{BLOCK}", ending=ending, reason="why")
    assert read_answer(said, Scope(repo(APP))) == Unusable(status, "why")


def test_a_question_is_shown(answer):
    said = refusal(answer("I read it. " * 99 + "Should `two` return an int? Tell me.", APP))
    assert said.startswith("no_edit") and "Should `two` return an int?" in said


@pytest.mark.parametrize(
    "text",
    [
        "",
        "python\n```\nx = 1\n```",
        "```python\nx = 1\n```",
        "### `User.save`\n```python\nx = 1\n```",
        "/api/items\n```json\n{}\n```",
        "Add this new code to `app/m.py`:\n```python\nx = 1\n```",
        f"app/m.py\n```\n{OLD}```",
    ],
)
def test_no_edit(answer, text):
    assert refusal(answer(text, APP)).startswith("no_edit")


def test_a_language_is_not_a_file_to_create(answer):
    assert refusal(answer(edit("python", "", "x = 1\n"), APP)).startswith("bad_edit")


@pytest.mark.parametrize(
    "path",
    ["../x.py", "app/../../x.py", "/tmp/x.py", "C:\\x.py", ".git/config", "a/.GIT/x", "link/x.py",
     "alias.py", "app/m.py/x.py", "a" * 300 + ".py"],
)  # fmt: skip
@pytest.mark.parametrize(
    "form",
    [
        "```\n# filepath: {}\nx\n```",
        "{}\n```\nx\n```",
        "{}\n" + block("", "x\n"),
        "--- /dev/null\n+++ {}\n@@ -0,0 +1 @@\n+x",
    ],
)
def test_an_unsafe_path_spoils_the_answer(repo, answer, tmp_path, path, form):
    root = repo(APP)
    (root / "link").symlink_to(tmp_path)
    (root / "alias.py").symlink_to("app/m.py")
    before = sorted(tmp_path.rglob("*"))
    text = edit("fine.py", "", "x\n") + form.format(path)
    assert refusal(answer(text, {})).startswith("bad_edit")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "placeholder",
    ["# ... existing code ...", "// ... rest of the file", "# rest of the code remains the same",
     "# (other functions unchanged)", "# ...", "..."],
)  # fmt: skip
def test_a_placeholder_for_functions_is_refused(answer, placeholder):
    text = f"```\n# filepath: app/m.py\n{placeholder}\n\ndef two():\n    return 22\n```"
    assert "stands in for code" in refusal(answer(text, APP))


@pytest.mark.parametrize(
    "content",
    [
        "def two():\n    ...\n",
        "def two(): ...\n",
        "# Keep existing behaviour for old callers\ndef two():\n    return 2\n",
        "x = {\n  ...rest,\n}\n",
    ],
)
def test_a_stub_or_a_real_comment_is_fine(answer, content):
    text = f"```\n# filepath: app/m.py\n{content}```"
    assert texts(answer(text, APP)) == {"app/m.py": content}


TWICE = {"a.py": "x = 1\ny = 2\nx = 1\n", "b.py": "y = 2\n", **APP}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (edit("a.py", "x = 1\n", "x = 2\n"), "ambiguous"),
        ("--- a/a.py\n+++ b/a.py\n@@ -9 +9 @@\n-x = 1\n+x = 2", "ambiguous"),
        (block("y = 2\n", "y = 3\n"), "ambiguous"),
        (edit("b.py", "y = 2\n", "y = 3\n") + edit("a.py", "z\n", ""), "'z', is not in the file"),
        (edit("app/m.py", "urn 2\n", "x\n"), "not in the file"),
        (edit("app/m.py", "def two():\nreturn 2\n", "x\n"), "not in the file"),
        (edit("c.py", "y = 2\n", ""), "c.py: no such file"),
        (edit("my app/c.py", "", "x\n"), "does not say which file"),
        ("m.py\n```\nx = 1\n```", "or mean app/m.py"),
        ("--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,1 @@\n-x = 1\ny = 2\n-x = 1", "damaged"),
        (edit("app/m.py", "", "x = 1\n"), "exists"),
        (edit("b.py", "y = 2\n", "y = 3\n=======\ny = 4\n"), "not in the file"),
        ("b.py\n<<<<<<< SEARCH\ny = 2\n>>>>>>> REPLACE", "no ======="),
        ("b.py\ny = 2\n=======\ny = 3\n>>>>>>> REPLACE", "never opened"),
        ("app/m.py\n```\n    return 22\n```", "a piece of it"),
        ("c.py\n```\n1\n```\nc.py\n```\n2\n```", "more than one version"),
    ],
)
def test_a_doubtful_edit_is_refused(answer, text, reason):
    said = refusal(answer(text, TWICE, shown=tuple(TWICE)))
    assert said.startswith("bad_edit") and reason in said


def test_a_right_line_number_settles_a_repeated_hunk(answer):
    text = "--- a/a.py\n+++ b/a.py\n@@ -3 +3 @@\n-x = 1\n+x = 2"
    assert texts(answer(text, TWICE)) == {"a.py": "x = 1\ny = 2\nx = 2\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
        (b"a\rb\rc\r", b"a\rB\rc\r"),
        (b"a\r\nb\nc\n", b"a\r\nB\nc\n"),
        (b"\xef\xbb\xbfa\nb\nc", b"\xef\xbb\xbfa\nB\nc"),
    ],
)
@pytest.mark.parametrize(
    "body", [block("a\nb\n", "a\nB\n"), "a\nB\nc\n", "@@ -1,7 +1,2 @@\n a\n-b\n+B\n"]
)
def test_a_file_keeps_its_line_ends_and_bom(answer, before, after, body):
    assert answer(f"d\\f.py\n```\n{body}```", {"d/f.py": before}).files == {"d/f.py": after}


def test_undecodable_bytes_are_kept(answer):
    files = {"f.py": b"# na\xefve\nx = 'caf\xe9'\n"}
    text = edit("f.py", "x = 'caf\ufffd'\n", "y = 'caf\ufffd'\n")
    assert answer(text, files).files == {"f.py": b"# na\xefve\ny = 'caf\xe9'\n"}
    assert "would be lost" in refusal(answer(text.replace("y = 'caf", "y = 'th"), files))


@pytest.mark.parametrize("path", ["my app/café.py", "web/[id]/(x)/page.tsx", "Dockerfile", ".env"])
def test_unusual_names(answer, path):
    assert texts(answer(edit(f"`{path}`", "", "x\n"), {})) == {path: "x\n"}
    assert texts(answer(edit(path, "x\n", "y\n"), {path: "x\n"})) == {path: "y\n"}


def test_a_diff_deletes_and_renames(answer):
    text = (
        "--- a/b.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-y = 2\n"
        "diff --git a/app/m.py b/app/n.py\nrename from app/m.py\nrename to app/n.py\n"
    )
    assert texts(answer(text, TWICE)) == {"b.py": None, "app/m.py": None, "app/n.py": OLD}


def test_paths_from_the_working_folder(answer):
    text = f"app/m.py\n{BLOCK}" + edit("app/new.py", "", "x\n")
    assert texts(answer(text, {"api/app/m.py": OLD}, workdir="api")) == {
        "api/app/m.py": NEW,
        "api/app/new.py": "x\n",
    }


def test_an_edit_to_a_test_need_not_fit(answer):
    text = f"app/m.py\n{BLOCK}" + edit("tests/test_m.py", "never seen\n", "x\n")
    change = answer(text, {**APP, "tests/test_m.py": "assert 0\n"})
    assert (texts(change), change.dropped) == ({"app/m.py": NEW}, ("tests/test_m.py",))


def test_the_whole_change_holds_edits_to_tests(answer):
    files = {**APP, "tests/test_m.py": "assert 1\n"}
    tests = edit("tests/test_m.py", "", "assert 2\n") + edit("tests/test_n.py", "", "assert 3\n")
    added = {"tests/test_m.py": b"assert 1\nassert 2\n", "tests/test_n.py": b"assert 3\n"}
    only_tests = answer(tests, files)
    assert (only_tests.files, only_tests.whole) == ({}, added)
    both = answer(f"app/m.py\n{BLOCK}" + tests + edit("tests/test_o.py", "unfit\n", ""), files)
    assert (texts(both), both.whole) == ({"app/m.py": NEW}, added | {"app/m.py": NEW.encode()})


LOG = "# Changes\n\n## 1.0\n\n- First.\n"


@pytest.mark.parametrize("path", ["CHANGELOG.md", "CHANGES", "docs/news.rst"])
@pytest.mark.parametrize(
    "form",
    [
        block("", "- New.\n"),
        block("## Unreleased\n", "## Unreleased\n- New.\n"),
        "```\n- New.\n```\n",
        "```diff\n@@ -1 +1,2 @@\n # Changelog\n+- New.\n```\n",
    ],
)
def test_a_line_for_a_changelog_that_was_not_shown_is_appended(answer, path, form):
    text = f"app/m.py\n{BLOCK}\n{path}\n{form}"
    change = answer(text, {**APP, path: LOG}, shown=("app/m.py",))
    assert texts(change) == {"app/m.py": NEW, path: LOG + "- New.\n"}


def test_only_a_wrong_guess_at_unseen_prose_is_appended(answer):
    right = answer(edit("NEWS.md", "## 1.0\n", "## 2.0\n"), {"NEWS.md": LOG})
    assert texts(right) == {"NEWS.md": LOG.replace("1.0", "2.0")}
    for path, shown in (("NEWS.md", ("NEWS.md",)), ("code.py", ())):
        wrong = answer(edit(path, "absent\n", "x\n"), {path: LOG}, shown=shown)
        assert "not in the file" in refusal(wrong)


def test_limits(answer):
    big = {"big.py": b"x\n" * (MAX_FILE // 2 + 1)}
    for text in ("x" * (MAX_ANSWER + 1), BLOCK * (MAX_EDITS + 1), edit("big.py", "x\n", "")):
        assert "the limit of" in refusal(answer(text, big))
