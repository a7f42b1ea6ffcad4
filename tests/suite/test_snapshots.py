"""Which of a repo's files a task starts from."""

import shutil

from support.plans import prompts_of


def files(plan):
    return set(plan.suite.repos[0].tree.blobs)


def test_a_git_folder_gives_its_tracked_files_as_they_are_now(shop, load):
    shop.commit({"gone.py": "", "tasks/__init__.py": ""})
    shop.write({"gone.py": None, "untracked.py": "", "shop/cart.py": "EDITED = 1\n"})
    before = shop.git("status", "--porcelain"), (shop.root / ".git/index").read_bytes()
    plan = load()
    assert "EDITED" in prompts_of(plan)["shop", "discount"]["kb"].text
    assert files(plan) == {
        *("AGENTS.md", "aspect-ci.yaml", "tasks/__init__.py", "tests/test_cart.py"),
        *("shop/__init__.py", "shop/cart.py"),
    }
    assert (shop.root / ".git/index").read_bytes() == before[1]
    assert shop.git("status", "--porcelain") == before[0]


def test_a_plain_folder_leaves_out_secrets_environments_and_earlier_runs(shop, load):
    shutil.rmtree(shop.root / ".git")
    shop.write({".gitignore": "build/\n"})
    before = files(load())
    names = ".env .envrc a/.env.local build/x.py env/pyvenv.cfg env/x.py out/run.json out/report.md"
    shop.write(dict.fromkeys(names.split(), ""))
    assert files(load()) == before


def test_a_ref_is_resolved_once_and_recorded(shop, load):
    commit = shop.commit({".gitattributes": "tests export-ignore\n"})
    shop.git("tag", "-a", "-m", "one", "v1")
    shop.commit({"later.py": ""})
    for source in (".", shop.root.as_uri()):
        shop.configure(repo={"ref": "v1", "source": source})
        plan = load()
        assert plan.suite.repos[0].tree.commit == commit
        assert ("later.py" in files(plan), "tests/test_cart.py" in files(plan)) == (False, True)


def test_tracked_files_of_variables_lose_our_keys_and_keep_the_rest(shop, load):
    names = [".env.test", ".envrc", "ci/prod.env"]
    keys = "export\tOPENAI_API_KEY=secret\nANTHROPIC_CUSTOM_HEADERS = 'x-api-key: secret'\n"
    shop.task("discount", files=names)
    shop.commit(dict.fromkeys(names, f"{keys}PORT=80\n"))
    text = prompts_of(load())["shop", "discount"]["kb"].text
    assert (text.count("PORT=80"), "secret" in text) == (3, False)
