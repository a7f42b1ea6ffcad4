import json
import shlex
from pathlib import Path

import pytest
import yaml
from support.kb_repos import SHOP, change_together, commit, git, pages, run_kb, write

PAIR = b"- `shop/cart.py` and `shop/tax.py`"


@pytest.fixture
def repo(tmp_path):
    root = tmp_path / "repo"
    commit(root, SHOP)
    change_together(root, "shop/cart.py", "shop/tax.py")
    assert run_kb(root, PYTHONHASHSEED="1").returncode == 0
    commit(root, {})
    return root


def clone(repo, *options):
    git(repo.parent, "clone", "-q", *options, repo.as_uri(), "clone")
    return repo.parent / "clone"


def test_unrelated_commits_leave_the_kb_current_in_any_clone(repo):
    written = pages(repo / "kb")
    assert PAIR in written["context.md"]
    change_together(repo, "README.md", "shop/money.py")
    commit(repo, {"shop/cart.py": SHOP["shop/cart.py"].replace("(items)\n", "(items) + 1\n")})
    shallow = clone(repo, "--depth=1", "--config=core.autocrlf=true")
    assert b"\r\n" in (shallow / "kb/map.md").read_bytes()
    for root in (repo, shallow):
        assert run_kb(root, "--check", PYTHONHASHSEED="2").returncode == 0
        (root / "kb/map.md").unlink()
        assert run_kb(root, PYTHONHASHSEED="3").returncode == 0
        assert (root / "kb/map.md").read_bytes() == written["map.md"]
    assert pages(repo / "kb") == written


def test_a_changed_signature_is_stale_in_any_clone(repo):
    commit(repo, {"shop/money.py": "def cents(amount, currency): ..."})
    written = pages(repo / "kb")
    for root in (repo, clone(repo, "--depth=1")):
        done = run_kb(root, "--check")
        assert done.returncode == 1
        assert "+- `def cents(amount, currency)`" in done.stdout
        assert "kb/map.md" in done.stderr
        assert pages(root / "kb") == written


def test_history_is_read_again_on_request_and_only_if_whole(repo):
    change_together(repo, "README.md", "shop/money.py")
    assert run_kb(repo, "--refresh-history").returncode == 0
    assert b"`README.md` and `shop/money.py`" in pages(repo / "kb")["context.md"]
    done = run_kb(clone(repo, "--depth=2"), "--refresh-history")
    assert (done.returncode, "--unshallow" in done.stderr) == (2, True)


def test_a_pair_goes_with_its_file(repo):
    git(repo, "rm", "-q", "shop/tax.py")
    run_kb(repo)
    assert b"tax.py" not in pages(repo / "kb")["context.md"]


def test_an_untracked_file_is_named_and_changes_nothing(repo):
    write(repo, {"scratch.py": "from shop.money import cents"})
    done = run_kb(repo, "--check")
    assert (done.returncode, "scratch.py" in done.stderr) == (0, True)


def test_a_subfolder_with_its_kb_elsewhere(repo):
    arguments = ("shop", "--out", "docs/shop", "--graph", "graph.json")
    assert run_kb(repo, *arguments, "--check").returncode == 1
    assert run_kb(repo, *arguments).returncode == 0
    edges = [["cart.py", "money.py"], ["tax.py", "money.py"]]
    assert json.loads((repo / "graph.json").read_text()) == {"edges": edges}
    assert b"- `cart.py` and `tax.py`" in pages(repo / "docs/shop")["context.md"]
    commit(repo, {})
    assert run_kb(clone(repo, "--depth=1"), *arguments, "--check").returncode == 0


def test_a_users_own_page_is_not_overwritten(tmp_path):
    write(tmp_path, SHOP | {"docs/architecture.md": "Ours."})
    done = run_kb(tmp_path, "--out", "docs")
    assert (done.returncode, "architecture.md" in done.stderr) == (2, True)
    assert pages(tmp_path / "docs") == {"architecture.md": b"Ours."}


def test_instructions_keep_every_other_byte(tmp_path):
    own = b"\xef\xbb\xbf# Ours\r\n\r\ncaf\xe9"
    write(tmp_path, SHOP | {"agents.md": own})
    (tmp_path / "agents.md").chmod(0o640)
    (tmp_path / "CLAUDE.md").symlink_to("agents.md")
    done = run_kb(tmp_path, "--instructions")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Wrote agents.md")
    first = (tmp_path / "agents.md").read_bytes()
    assert first.startswith(own) and first.count(b"\n") == first.count(b"\r\n")
    (tmp_path / "agents.md").write_bytes(first + b"After")
    assert run_kb(tmp_path, "--instructions", "--check").returncode == 0
    assert run_kb(tmp_path, "--instructions", "--out", "docs").returncode == 0
    assert (tmp_path / "agents.md").read_bytes() == first.replace(b"`kb/", b"`docs/") + b"After"
    assert (tmp_path / "agents.md").stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "CLAUDE.md").is_symlink()
    assert "`docs/map.md`" in (tmp_path / ".github/copilot-instructions.md").read_text()
    assert (tmp_path / ".cursor/rules/aspect-ci.mdc").read_text().startswith("---\n")


@pytest.mark.parametrize("claude", [{}, {"CLAUDE.md": "@AGENTS.md\n"}])
def test_claude_code_still_reads_agents_md_and_the_section_once(tmp_path, claude):
    write(tmp_path, SHOP | {"AGENTS.md": "Ours.\n"} | claude)
    assert run_kb(tmp_path, "--instructions").returncode == 0
    assert (tmp_path / "CLAUDE.md").read_text() == "@AGENTS.md\n"
    assert "`kb/map.md`" in (tmp_path / "AGENTS.md").read_text()
    assert run_kb(tmp_path, "--instructions", "--check").returncode == 0


def test_a_lone_marker_is_refused_before_anything_is_written(tmp_path):
    write(tmp_path, SHOP | {"CLAUDE.md": "<!-- aspect-ci:kb:start -->\nOurs."})
    done = run_kb(tmp_path, "--instructions")
    assert (done.returncode, "CLAUDE.md" in done.stderr) == (2, True)
    assert not (tmp_path / "AGENTS.md").exists() and not (tmp_path / "kb").exists()


def test_a_folder_without_code_is_refused(tmp_path):
    done = run_kb(tmp_path)
    assert (done.returncode, "holds no Python" in done.stderr) == (2, True)


def test_the_hooks_update_and_check(tmp_path):
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    update, check = (shlex.split(hook["entry"].removeprefix("aspect-ci kb")) for hook in hooks)
    commit(tmp_path, SHOP)
    assert [run_kb(tmp_path, *entry).returncode for entry in (check, update, check)] == [1, 0, 0]
