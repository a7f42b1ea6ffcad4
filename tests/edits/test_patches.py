import random

import pytest

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import git
from aspect_ci.edits import describe, read_patch, without_each_hunk

LONG = "".join(f"line {number}\n" for number in range(1, 41)).encode()
NOISE = random.Random(0).randbytes(5000) + b"\0"
BEFORE = {
    "long.py": LONG,
    "crlf.py": b"a\r\nb\r\n",
    "ends.py": b"a\r\n",
    "latin.py": b"caf\xe9\n",
    "unended.py": b"a\nb",
    "gone.py": b"x\n",
    "gone empty.py": b"",
    "moved.py": LONG.upper(),
    "query.sql": b"-- a/comment\nx\n",
    "image.bin": NOISE,
}
AFTER = {
    "long.py": LONG.replace(b"line 2\n", b"two\n").replace(b"line 30\n", b""),
    "crlf.py": b"a\r\nB\r\n",
    "ends.py": b"a\n",
    "latin.py": b"th\xe9\n",
    "unended.py": b"a\nb\n",
    "gone.py": None,
    "gone empty.py": None,
    "moved.py": None,
    "new dir/café.py": LONG.upper() + b"more",
    "tests/conftest.py": b"y\n",
    "query.sql": b"++ b/comment\nx\n",
    "image.bin": NOISE + b"more",
    "new.bin": b"\0\1\2",
}


def commit(root):
    git(root, "add", "-A")
    git(root, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "- a\n\n+ b")


@pytest.mark.parametrize(
    "command",
    [
        ("diff", "HEAD~"),
        ("diff", "-U0", "HEAD~"),
        ("diff", "--no-prefix", "HEAD~"),
        ("format-patch", "-1", "--stdout"),
    ],
)
def test_gits_patches_give_the_exact_bytes(repo, command):
    root = repo(BEFORE)
    git(root, "init")
    commit(root)
    git(root, "rm", "-r", ".")
    commit(repo({path: content for path, content in AFTER.items() if content is not None}))
    patch = git(root, *command, "--binary")
    git(root, "checkout", "HEAD~")
    assert read_patch(patch, root) == AFTER


PATCH = b"--- a/f.py\n+++ b/f.py\n@@ -1,2 +1,2 @@\n a\n-b\n+B\n"


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize(
    "patch", [PATCH, PATCH.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + PATCH, PATCH.rstrip()]
)
def test_patches_as_editors_save_them(repo, patch, bom, end):
    root = repo({"f.py": bom + b"a" + end + b"b" + end})
    assert read_patch(patch, root) == {"f.py": bom + b"a" + end + b"B" + end}


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (b"", "No valid patches"),
        (PATCH.replace(b"-b", b"-c"), "f.py: patch does not apply"),
        (PATCH.replace(b"f.py", b"g.py"), "g.py: No such file"),
        (PATCH.replace(b"f.py", b"../f.py"), "stay inside"),
        (PATCH.removesuffix(b"+B\n"), "corrupt patch at line 6"),
        (PATCH.replace(b"-b\n", b"stray\n-b\n"), "corrupt patch at line 5"),
        (PATCH.decode().encode("utf-16"), "UTF-16"),
        (b"diff --git a/x b/x\nnew file mode 120000\n", "symlink"),
        (b"diff --git a/x b/x\nBinary files a/x and b/x differ\n", "--binary"),
    ],
)
def test_a_bad_patch_names_the_cause(repo, patch, message):
    with pytest.raises(InputError, match=message):
        read_patch(patch, repo({"f.py": "a\nb\n"}))


def test_git_applies_our_diff_and_agrees_on_the_counts(repo):
    root = repo(BEFORE)
    files = {path: AFTER[path] for path in AFTER if not path.endswith((".bin", "latin.py"))}
    change = describe(files, root)
    git(root, "init")
    rows = git(root, "apply", "--numstat", "--apply", stdin=change.diff.encode()).splitlines()
    counts = [sum(int(row.split()[column]) for row in rows) for column in (0, 1)]
    assert counts == [change.lines_added, change.lines_removed]
    assert describe(files, root).files == {}


def test_without_each_hunk(repo):
    files = {"long.py": AFTER["long.py"], "gone.py": None}
    assert dict(without_each_hunk(files, repo(BEFORE))) == {
        "gone.py:1": {"long.py": AFTER["long.py"]},
        "long.py:2": {"gone.py": None, "long.py": LONG.replace(b"line 30\n", b"")},
        "long.py:30": {"gone.py": None, "long.py": LONG.replace(b"line 2\n", b"two\n")},
    }
