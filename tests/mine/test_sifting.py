import pytest

from aspect_ci.authoring.mine.candidates import Candidate, Limits, Sifter
from aspect_ci.authoring.mine.git_log import GitLog
from aspect_ci.authoring.mine.task_file import skipped_commits


def change(bare, name, message=None, more=None):
    files = {"app/code.py": f"{name} = 1\n", "tests/test_code.py": f"assert {name}\n"}
    return bare.append(files | (more or {}), message or f"Add {name}")


def sift(bare, taken=(), prefix="", workdir="."):
    sifter = Sifter(GitLog(bare.root, prefix), workdir, Limits(files=2, lines=10), taken)
    return {
        found.commit.id: found if isinstance(found, Candidate) else found.kind
        for found in sifter.sift("HEAD")
    }


@pytest.fixture
def started(bare):
    change(bare, "first")  # has no parent
    return bare


def test_each_kind_of_commit_is_kept_or_dropped_with_its_reason(started):
    bare = started
    good = change(bare, "good", more={"CHANGES.md": "- Good is new.\n", "docs/é x.md": "Hi\n"})
    bare.append({"app/code.py": "untested = 1\n"}, "Only source")
    bare.append({"tests/test_code.py": "pass\n", "README.md": "Hi\n"}, "Only tests and docs")
    undone = change(bare, "mistake")
    bare.git("revert", "--no-edit", undone)
    revert = bare.git("rev-parse", "HEAD")
    spaced = {
        name: (bare.root / name).read_text().replace(" ", "  ")
        for name in ("app/code.py", "tests/test_code.py")
    }
    formatting = bare.commit(spaced, "Tidy")
    bump = bare.append(
        {"app/about.py": '__version__ = "1.2"\n', "tests/test_code.py": "assert 1.2\n"}, "Ship it"
    )
    release = change(bare, "released", "chore(release): v1.3.0")
    wide = change(bare, "wide", more={"app/a.py": "a = 1\n", "app/b.py": "b = 1\n"})
    long = change(bare, "long", more={"app/a.py": "a = 1\n" * 20})
    python = change(bare, "compatible", "Fix crash on Python 3.12")

    found = sift(bare)
    assert found.pop(python).source == ("app/code.py",)
    kept = found.pop(good)
    assert (kept.source, kept.tests) == (("app/code.py",), ("tests/test_code.py",))
    assert kept.changelog == "- Good is new."
    assert found == {
        undone: "reverted later",
        revert: "revert",
        formatting: "formatting",
        bump: "version bump",
        release: "version bump",
        wide: "too large",
        long: "too large",
    }


def test_a_pull_request_is_one_task_and_a_merge_of_branches_is_none(started):
    bare = started
    bare.git("switch", "-qc", "feature")
    part = change(bare, "part")
    change(bare, "rest")
    bare.git("switch", "-q", "main")
    pull = bare.merge("feature", "Merge pull request #7 from ann/feature\n\nAdd two things")
    bare.git("switch", "-qc", "stable")
    fix = change(bare, "fix")
    bare.git("switch", "-q", "main")
    bare.merge("stable", "Merge branch 'stable'")

    bare.git("switch", "-qc", "undo")
    change(bare, "undone")
    bare.git("switch", "-q", "main")
    undo = bare.merge("undo", "Merge pull request #8 from ann/undo\n\nRevert the fast path")

    found = sift(bare)
    assert found.pop(undo) == "revert"
    assert list(found) == [fix, pull]
    assert [commit.subject for commit in found[pull].merged] == ["Add part", "Add rest"]
    assert list(sift(bare, [pull[:7], "0" * 40, "a-tag"])) == [undo, fix]
    assert pull not in sift(bare, [part])


def test_a_change_that_was_made_twice_is_one_task(started):
    bare = started
    bare.git("switch", "-qc", "stable")
    older = change(bare, "fix")
    bare.git("switch", "-q", "main")
    newer = change(bare, "fix", "The same, on main")
    bare.merge("stable", "Merge branch 'stable'")
    assert [found for found in sift(bare).values() if isinstance(found, str)] == ["duplicate"]
    assert sift(bare, [older]) == {newer: "duplicate"}
    assert sift(bare, [newer]) == {older: "duplicate"}


def test_a_repo_in_a_folder_has_only_its_own_commits(started):
    bare = started
    outside = change(bare, "outside")
    inside = bare.append({"pkg/a b.py": "x = 1\n", "pkg/tests/test_é.py": "x\n"}, "Inside")
    bare.git("config", "diff.noprefix", "true")
    found = sift(bare, prefix="pkg/")
    assert {key: (c.source, c.tests) for key, c in found.items()} == {
        inside: (("a b.py",), ("tests/test_é.py",))
    }
    assert list(sift(bare, workdir="pkg")) == [inside]
    assert set(sift(bare)) == {inside, outside}


def test_the_skip_file_takes_commits_and_task_ids(tmp_path):
    text = "\ufeffABCDEF12 unfair\r\n# deadbeef\r\nadd-a-thing-0123abc\r\n"
    (tmp_path / "skip.txt").write_text(text, "utf-8")
    assert skipped_commits(tmp_path) == ["abcdef12", "0123abc"]
