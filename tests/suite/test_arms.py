"""Which KB each arm has, and whether a pull request changes it."""

import pytest
from support.plans import as_run, prompts_of

from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import kb_patterns

TEXT = "Discounts are fractions of one.\n"


def kbs(plan):
    return {arm.name: dict(arm.kb) for repo in plan.suite.repos for arm in repo.arms}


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
    before = prompts_of(load())["shop", "discount"]["kb"]
    shop.commit(files)
    plan = load(base=base)
    assert kbs(plan) == {"base": {"AGENTS.md": TEXT, "kb/a.md": "A\n"}, "head": head}
    assert prompts_of(plan)["shop", "discount"]["base"] == before  # so its stored answers serve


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
    plan = load(base=base)
    assert kbs(plan) == {"base": {"AGENTS.md": TEXT}, "head": {"other.md": "other\n"}}
    assert [arm.template and arm.template.name for arm in plan.suite.repos[0].arms] == [
        None,
        "prompt.md",
    ]


def test_both_arms_get_the_heads_code_and_tasks(shop, load, base):
    shop.task("discount", description="A new request.")
    shop.commit({"AGENTS.md": "new\n", "shop/cart.py": "NEW_CODE = 1\n"})
    prompts = prompts_of(load(base=base))["shop", "discount"]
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
    prompts = prompts_of(load())
    assert "rebate_for" in prompts["shop", "discount"]["kb"].text
    old = prompts["shop", "old"]["kb"].text
    assert ("generated/map.md" in old, "rebate" in old) == (True, False)


def test_a_pattern_takes_no_earlier_run_no_other_task_no_key_and_nothing_ignored(shop, load):
    (shop.root / "tasks").rename(shop.root / "bench")
    (shop.root / "tasks").symlink_to("bench")
    shop.configure(repo={"kb": ["**/*.md", "docs"]})
    other = {"old/x/task.yaml": "", "old/x/hidden/tests/cases.md": "", "bench/shop/how.md": ""}
    base = shop.commit({"docs/a.txt": "A", ".gitignore": "build/\n*.tmp.md\n", **other})
    names = "out/run.json out/report.md docs/.env.local docs/.envrc build/x/b.md docs/new/c.tmp.md"
    shop.write(dict.fromkeys(names.split(), "private"))
    plan = load()
    assert list(kbs(plan)["kb"]) == ["AGENTS.md", "docs/a.txt"]
    assert "bench" not in prompts_of(plan)["shop", "discount"]["kb"].text
    assert load(base=base).suite.repos == ()


def test_a_kb_in_a_submodule_is_compared_when_the_submodule_moves(shop, load):
    def publish(text):
        shop.write({"kb/a.md": text})
        shop.git("-C", "kb", "add", ".")
        shop.git("-C", "kb", "commit", "-m", text)
        return shop.commit()

    shop.git("init", "kb")
    shop.configure(repo={"kb": ["kb/*.md"]})
    base, head = publish("old"), publish("new")
    assert kbs(load(base=base)) == {"base": {"kb/a.md": "old"}, "head": {"kb/a.md": "new"}}
    assert load(base=head).suite.repos == ()


def test_a_pull_request_that_adds_a_config_in_a_subfolder(shop, load):
    (shop.root / "ci").mkdir()
    shop.git("mv", "tasks", "ci/tasks")
    base = shop.commit({"aspect-ci.yaml": None})
    shop.commit({"ci/aspect-ci.yaml": "repos: {shop: {source: .., kb: ../AGENTS.md}}"})
    assert load(shop.root / "ci", base=base).suite.repos == ()
    shop.commit({"AGENTS.md": "new"})
    plan = load(shop.root / "ci", base=base)
    assert kbs(plan) == {"base": {"../AGENTS.md": TEXT}, "head": {"../AGENTS.md": "new"}}


def test_a_commit_that_also_changed_the_kb_does_not_show_it_to_every_arm(shop, load):
    shop.commit({"app/test/util.py": "", "app/main.py": ""})
    shop.configure(repo={"workdir": "app"})
    changes = {"AGENTS.md": "new", "app/main.py": "x = 1", "app/test/util.py": "x = 2"}
    shop.write({"tasks/shop/old/task.yaml": f"description: x\ncommit: {shop.commit(changes)}"})
    task = load().tasks["shop", "old"]
    assert (task.files, list(task.hidden)) == (("app/main.py",), ["app/test/util.py"])


def test_a_third_arm_does_not_hide_that_two_are_the_same(shop, load):
    shop.configure(arms={"copy": {"kb": []}})
    [note] = as_run(shop.root).suite.notes
    assert note.startswith("copy has the same prompts as baseline")
    with pytest.raises(InputError, match="baseline and copy have the same prompts"):
        as_run(shop.root, arms=("baseline", "copy", "kb"))


def test_what_a_kb_imports_is_given_and_compared(shop, load):
    shop.configure(repo={"kb": ["CLAUDE.md"]})
    base = shop.commit({"CLAUDE.md": "@AGENTS.md @my.md\n", ".gitignore": "my.md", "my.md": "x"})
    assert load(base=base).suite.repos == ()
    shop.commit({"AGENTS.md": "Round down.\n"})
    prompts = prompts_of(load(base=base))["shop", "discount"]
    assert [(TEXT in p.text, "Round down" in p.text) for p in prompts.values()] == [
        (True, False),
        (False, True),
    ]


def test_braces_may_span_folders(shop, load):
    shop.configure(repo={"kb": ["{kb/b.md,docs/{a,absent}.md}"]})
    shop.commit({"docs/a.md": "A", "kb/b.md": "B"})
    assert list(load().suite.repos[0].arms[1].kb) == ["kb/b.md", "docs/a.md"]


def test_the_patterns_of_init_wait_for_new_files_and_pass_over_data(shop, load):
    shop.configure(repo={"kb": kb_patterns(["AGENTS.md"])})
    shop.commit({"tests/data/AGENTS.md": "Data", "build/AGENTS.md": "Old", ".gitignore": "build"})
    assert list(load().suite.repos[0].arms[1].kb) == ["AGENTS.md"]
    new = {"shop/AGENTS.md": "More", ".agents/skills/a/SKILL.md": "Do"}
    shop.commit(new | {".agents/skills/a/logo.png": b"\x89\0"})
    assert list(load().suite.repos[0].arms[1].kb) == ["AGENTS.md", *new]
