import pytest
from support.plans import prompts_of

from aspect_ci.common.errors import InputError
from aspect_ci.prompts import layout
from aspect_ci.prompts.layout import MAX_CHARACTERS


def test_shared_text_comes_first_and_nothing_hidden_comes_at_all(shop, load):
    shop.task("second", expectations=["Keep `total` pure."])
    shop.configure(repo={"kb": ["**/*.md", "**/*.patch", "AGENTS.md"]})
    shop.commit({"notes.patch": "", "other/x/task.yaml": "", "other/x/hidden/test_secret.py": ""})
    prompts = prompts_of(load())
    first, second = prompts["shop", "discount"]["kb"], prompts["shop", "second"]["kb"]
    assert first.shared == second.shared
    assert all(
        text in first.shared
        for text in ("fractions of one", "SEARCH", "shop/: __init__.py, cart.py")
    )
    assert all(text in second.rest for text in ("def total", "(second)", "- Keep `total` pure."))
    for hidden in ("test_discount", "test_secret", "1 - discount", "tasks/"):
        assert hidden not in first.text
    assert "AGENTS.md" not in prompts["shop", "discount"]["baseline"].text


def test_editing_a_kb_or_a_task_changes_no_other_prompt(shop, load):
    shop.configure(repo={"kb": ["*.md"]})
    before = prompts_of(load())["shop", "discount"]
    shop.task("another")
    shop.commit()
    assert prompts_of(load())["shop", "discount"] == before
    shop.commit({"MORE.md": "more"})
    after = prompts_of(load())["shop", "discount"]
    assert (after["baseline"] == before["baseline"], after["kb"] == before["kb"]) == (True, False)


def test_template_syntax_in_a_kb_or_a_file_stays_text(shop, load):
    shop.write({"AGENTS.md": "{{ 7 * 7 }}", "shop/cart.py": 'DOC = """\n```\n{% if %}\n```\n"""\n'})
    text = prompts_of(load())["shop", "discount"]["kb"].text
    assert "{{ 7 * 7 }}" in text
    assert 'shop/cart.py\n````\nDOC = """\n```\n{% if %}' in text


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{{ layuot }}", "prompt.md, line 2: 'layuot' is undefined. Did you mean \"layout\"?"),
        ("{% if %}", "prompt.md, line 1"),
        ("{{ kb.__class__.__mro__ }}", "unsafe"),
        ("{% include 'AGENTS.md' %}", "prompt.md"),
        ("{{ 'x' * 10000000000 }}", "too large"),
        ("{% for _ in range(99999) %}{{ 'x' * 9999 }}{% endfor %}", "limit of 16 MB"),
        ("{{ 'x' | center(10000000000) }}", "too large"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "limit of 2 seconds",
        ),
    ],
)
def test_a_template_is_strict_and_sandboxed(shop, load, template, message):
    shop.write({"prompt.md": template + "{{ description }}"})
    shop.configure(template="prompt.md")
    with pytest.raises(InputError) as caught:
        load()
    assert message in str(caught.value)


def test_a_file_name_that_is_not_utf8_leaves_the_prompt_sendable(shop, load):
    shop.commit({"shop/caf\udce9.txt": ""})
    assert b"caf?.txt" in prompts_of(load())["shop", "discount"]["kb"].text.encode()


def test_the_layout_of_a_large_repo_is_short_and_counts_what_it_leaves_out():
    text = layout(f"src/p{a}/q{b}/m{c}.py" for a in range(40) for b in range(30) for c in range(20))
    assert len(text) <= MAX_CHARACTERS
    assert "src/p7/: (600 files)" in text


def test_prompts_and_list_commands(shop):
    assert shop.cli("prompts", "--out", shop.out).code == 0
    assert "fractions of one" in (shop.out / "shop/discount/kb.md").read_text()
    assert "Apply the discount" in shop.cli("list", cwd=shop.root / "shop").out
    assert 'Did you mean "discount"?' in shop.cli("list", "--tasks", "discount", "discont").err


def test_output_in_the_repository_is_neither_committed_nor_kb(shop):
    shop.configure(repo={"kb": ["**/*.md"]})
    shop.commit({"docs/guide.md": "A guide.\n"})
    for out in ("first", "docs", "last", "last"):
        assert shop.cli("prompts", "--out", out).code == 0
    first, last = (shop.root / out / "shop/discount/kb.md" for out in ("first", "last"))
    assert first.read_text() == last.read_text()

    (shop.folder / "answers/shop/discount").mkdir(parents=True)
    for arm in ("baseline", "kb"):
        (shop.folder / f"answers/shop/discount/{arm}.md").write_text("Which one?")
    assert shop.cli("run", "--answers", shop.folder / "answers").code == 0
    assert shop.cli("report", "aspect-ci-out", "--out", "again").code == 0
    shop.write({"docs/new.md": "Mine.\n"})
    assert shop.git("status", "--porcelain") == "?? docs/new.md"
