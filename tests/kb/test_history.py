from support.kb_repos import SHOP, change_together, commit, git, kb_text, write

from aspect_ci.kb import generate

PAIR = "- `shop/cart.py` and `shop/tax.py`"


def test_history_is_read_up_to_the_commit_and_inside_the_prefix(tmp_path):
    repo = tmp_path / "repo"
    start = commit(repo, {f"a [b]/{path}": text for path, text in SHOP.items()} | {"x.py": ""})
    head = change_together(repo, "a [b]/shop/cart.py", "a [b]/shop/tax.py", "x.py")
    git(tmp_path, "clone", "-q", "--bare", "repo", "bare")
    for place in (repo, repo / ".git", tmp_path / "bare"):
        text = kb_text(tmp_path / "export", SHOP, history=(place, head, "a [b]"))
        assert [line for line in text.splitlines() if "` and `" in line] == [PAIR]
        assert PAIR not in kb_text(tmp_path / "export", SHOP, history=(place, start, "a [b]/"))


def test_a_repository_around_the_folder_has_no_effect(tmp_path):
    outer = tmp_path / "outer"
    commit(outer, {".gitignore": "cache/\n*.py\n", ".gitattributes": "* linguist-generated"})
    inside = generate(write(outer / "cache" / "x", SHOP))
    assert inside == generate(write(tmp_path / "alone", SHOP))
    assert "def cents" in inside["map.md"]


def test_a_tracked_file_counts_although_gitignore_names_it(tmp_path):
    commit(tmp_path, SHOP)
    head = commit(tmp_path, {".gitignore": "money.py"})
    assert "def cents" in kb_text(tmp_path, {}, history=(tmp_path, head, ""))
