"""Which KB each arm has, and whether a pull request changes it."""

import pytest

from aspect_ci.errors import InputError

TEXT = "Discounts are fractions of one.\n"


def kbs(work):
    return {arm.name: dict(arm.kb) for repo in work.suite.repos for arm in repo.arms}


@pytest.fixture
def base(shop):
    shop.configure(repo={"kb": ["AGENTS.md", "kb/**/*.md"]})
    return shop.commit({"kb/a.md": "A\n"})


@pytest.mark.parametrize(
    ("files", "head"),
    [
        ({"kb/deep/b.md": "B\n"}, {"AGENTS.md": TEXT, "kb/a.md": "A\n", "kb/deep/b.md": "B\n"}),
        ({"AGENTS.md": None}, {"kb/a.md": "A\n"}),
        ({"kb/a.md": None, "kb/z.md": "A\n"}, {"AGENTS.md": TEXT, "kb/z.md": "A\n"}),
    ],
    ids=["added", "deleted", "renamed"],
)
def test_a_change_of_files_is_compared(shop, load, base, files, head):
    before = load().prompts["shop", "discount"]["kb"]
    shop.commit(files)
    work = load(base=base)
    assert kbs(work) == {"base": {"AGENTS.md": TEXT, "kb/a.md": "A\n"}, "head": head}
    assert work.prompts["shop", "discount"]["base"] == before  # so its stored answers serve


def test_a_kb_behind_links_is_compared_by_content_and_given_once(shop, load):
    shop.write({"docs/real.md": "old\n"})
    (shop.root / "CLAUDE.md").symlink_to("notes/real.md")
    (shop.root / "notes").symlink_to("docs")
    shop.configure(repo={"kb": ["CLAUDE.md", "notes/*.md"]})
    base = shop.commit()
    shop.commit({"docs/real.md": "new\n"})
    assert kbs(load(base=base)) == {"base": {"CLAUDE.md": "old\n"}, "head": {"CLAUDE.md": "new\n"}}


def test_a_link_out_of_the_repository_is_refused(shop, load):
    (shop.folder / "private.md").write_text("mine")
    shop.write({"AGENTS.md": None})
    (shop.root / "AGENTS.md").symlink_to(shop.folder / "private.md")
    with pytest.raises(InputError, match="links outside"):
        load()


def test_the_bases_own_config_says_what_its_arm_was(shop, load):
    base = shop.commit({"other.md": "other\n", "prompt.md": "{{ kb }}{{ description }}"})
    shop.configure(repo={"kb": ["other.md"]}, template="prompt.md")
    work = load(base=base)
    assert kbs(work) == {"base": {"AGENTS.md": TEXT}, "head": {"other.md": "other\n"}}
    assert [arm.template and arm.template.name for arm in work.suite.repos[0].arms] == [
        None,
        "prompt.md",
    ]


def test_both_arms_get_the_heads_code_and_tasks(shop, load, base):
    shop.task("discount", description="A new request.")
    shop.commit({"AGENTS.md": "new\n", "shop/cart.py": "NEW_CODE = 1\n"})
    prompts = load(base=base).prompts["shop", "discount"]
    assert all("NEW_CODE" in p.text and "A new request." in p.text for p in prompts.values())


def test_only_the_repo_whose_kb_changed_runs(shop, load):
    shop.config["repos"]["second"] = {"kb": ["second.md"]}
    shop.configure()
    base = shop.commit({"second.md": "x", "tasks/second/a/task.yaml": "description: x"})
    shop.write({"second.md": "y"})
    suite = load(base=base).suite
    assert ([repo.name for repo in suite.repos], "shop" in suite.notes[0]) == (["second"], True)


@pytest.mark.parametrize("pull_request", [False, True])
def test_a_pattern_that_matches_nothing_is_an_error(shop, load, pull_request):
    shop.configure(repo={"kb": ["AGENTS.md", "AGENT.md"]})
    base = shop.commit()
    with pytest.raises(
        InputError, match=r'kb: "AGENT.md" matches no file.*Did you mean "AGENTS.md"'
    ):
        load(base=base if pull_request else None)


def test_optional_arms_run_only_when_named(shop, load):
    shop.write({"x.md": "x"})
    shop.configure(
        arms={"always": {"kb": "x.md"}, "control": {"kb": {"shop": []}, "optional": True}}
    )
    assert list(kbs(load())) == ["baseline", "kb", "always"]
    assert kbs(load(arms=("kb", "control"))) == {"kb": {"AGENTS.md": TEXT}, "control": {}}


def test_a_generated_kb_describes_the_commit_that_each_task_starts_at(shop, load):
    user = "from shop.cart import total\n\ndef bill():\n    return total([])\n"
    shop.commit({"shop/bill.py": user})
    solved = shop.commit(
        {"shop/rebates.py": user.replace("bill", "rebate_for"), "tests/test_r.py": ""}
    )
    shop.write({"tasks/shop/old/task.yaml": f"description: Add it.\ncommit: {solved}"})
    shop.configure(repo={"kb": "generated"})
    prompts = load().prompts
    assert "rebate_for" in prompts["shop", "discount"]["kb"].text
    old = prompts["shop", "old"]["kb"].text
    assert ("generated/map.md" in old, "rebate" in old) == (True, False)
