import shlex
import shutil

import pytest
import yaml
from support.fake_models import FakeModels
from support.old_bench import FIXED, MARKED, OLD, commit, make_checkout, whole_file, write
from support.reader import role_of

from aspect_ci.authoring.importer import Choices, convert, write_new
from aspect_ci.common.errors import InputError

TESTS = f"aspect_bench/{OLD}/tests"
REGISTRY = "src/scripts/load_task_defs.py"


@pytest.fixture
def old(tmp_path):
    make_checkout(tmp_path / "old bénch")
    return tmp_path / "old bénch"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def converted(old, **choices):
    found = convert(old, old.parent / "suite", Choices(**choices), old.parent / "fetched")
    return found.files, yaml.safe_load(found.files["aspect-ci.yaml"]), "\n".join(found.summary)


def test_import_then_run_with_the_old_habits(shop, old):
    suite, before = shop.folder / "suite", contents(old)
    suite.mkdir()
    said = shop.cli("import", old, cwd=suite)
    assert said.code == 0, said.err
    assert contents(old) == before  # its scripts would have left a file
    assert "corner-shop: 2 tasks" in said.out
    assert "404: Left out, with no test file" in said.out
    assert "discount: The old prompt's server/lib/cart.py holds discounted," in said.out
    assert "discount: The commit has no server/gone.py" in said.out
    assert "code from an earlier answer (discounted); files in a cycle with themselves" in said.out
    assert not any(b"dummy-old-key" in data for data in contents(suite).values())
    assert "Wrote 0 files" in shop.cli("import", old, cwd=suite).out

    # Later work in the clone must not reach the suite.
    commit(old / "repos/till", {"server/lib/cart.py": FIXED})

    def reply(prompt):
        return whole_file(FIXED if "Prices are in cents" in prompt else "def broken(:\n")

    with FakeModels(reply) as models:
        write(suite, {".env": "".join(f"{name}={text}\n" for name, text in models.env.items())})
        habits = "--all-repos --tasks discount guest_edits --provider openai --model gpt-4o"
        run = shop.run(*habits.split(), "--samples", 1, "--modes", "baseline", "aspect", cwd=suite)
    assert [(t.id, t.passing, t.failing) for t in run.tasks] == [
        ("discount", 1, 1),
        ("guest_edits", 0, 1),
    ]
    cells = {(cell.task, cell.arm): cell for cell in run.cells}
    assert cells["discount", "aspect"].status == "resolved"
    assert cells["discount", "aspect"].fixed == (
        f"{TESTS}/test_aspect_bench_prices.py::test_half_off",
    )
    assert cells["discount", "baseline"].status == "catastrophic"
    assert "server/lib/cart.py:1" in cells["discount", "baseline"].reason
    assert cells["guest_edits", "aspect"].status == "unresolved"
    assert {call.model for call in models.requests} == {"gpt-4o"}
    prompts = "".join(call.prompt for call in models.requests)
    assert "Apply the discount, in €." in prompts and "Be brief." in prompts
    tasks = [call.prompt for call in models.requests if role_of(call.prompt) == "task"]
    assert len(tasks) == 4 and all("def can_edit" in prompt for prompt in tasks)
    for absent in ("earlier answer", "Left out.", "Whole files.", "Not the request", "test_half"):
        assert absent not in prompts

    hint = said.out.partition("answers with: aspect-ci run ")[2].splitlines()[0]
    stored = shop.run(*shlex.split(hint), cwd=suite)
    assert [(c.arm, c.status) for c in stored.cells] == [
        ("baseline", "no_edit"),
        ("aspect", "resolved"),
    ]


def test_modes_become_arms(old):
    write(
        old,
        {
            "src/repos/other/tasks/task1.yaml": "id: a-b\ndescription: Do it.\n",
            "src/repos/other/tests/test_aspect_bench_a_b.py": "def test_it(): pass\n",
            "example_kb/kb_other.txt": "About the other.",
            "src/scripts/generate_experimental_prompts.py": "NO_KB_INSTRUCTIONS = 'Only rules.'",
        },
    )
    files, config, said = converted(old, sources={"other": str(old / "repos/till")})
    kbs = {
        (arm, repo): b"".join(files[path] for path in paths)
        for arm, entry in config["arms"].items()
        for repo, paths in entry["kb"].items()
    }
    assert kbs["swapped", "corner-shop"] == b"Be brief.\nAbout the other."
    assert kbs["no_kb", "other"] == b"Only rules."
    assert kbs["kb_new", "corner-shop"] == b"A newer KB.\n"
    assert "No KB was found for kb_new" in said
    assert "a-b: Tests without the aspect_bench mark now run too" in said
    assert list(converted(old, repos=("corner-shop",))[1]["repos"]) == ["corner-shop"]


def test_the_user_chooses_the_clone_and_the_commit(old, tmp_path):
    clone = shutil.move(old / "repos/till", tmp_path / "clone")
    with pytest.raises(InputError, match="--source corner-shop=PATH"):
        converted(old)
    pinned = commit(clone, {"requirements.txt": "", "ops/Dockerfile": "FROM python:3.10-slim\n"})
    commit(clone, {"ops/Dockerfile": "FROM python:3.13\n"})
    for source, written in ((str(clone), "../clone"), (clone.as_uri(),) * 2):
        chosen = {"sources": {"corner-shop": source}, "refs": {"corner-shop": pinned[:9]}}
        files, config, _ = converted(old, **chosen, with_regression=True)
        repo = config["repos"]["corner-shop"]
        assert (repo["source"], repo["ref"], repo["python"]) == (written, pinned, "3.10")
        assert repo["install"] == ["uv pip install -r ../requirements.txt"]
    assert f"tasks/corner-shop/discount/hidden/{TESTS}/test_aspect_bench_regression.py" in files
    with pytest.raises(InputError, match="--ref corner-shop=COMMIT"):
        converted(old, sources={"corner-shop": str(clone)}, refs={"corner-shop": "absent"})
    with pytest.raises(InputError, match='Did you mean "corner-shop"'):
        converted(old, refs={"corner-shp": "main"})


def test_a_known_target_gets_its_commit_even_when_it_is_out_of_reach(old, tmp_path):
    shutil.rmtree(old / "repos")
    url = (tmp_path / "djangopackages/djangopackages.git").as_uri()
    write(
        old,
        {REGISTRY: f"REPO_REGISTRY = {{}}\nREPO_REGISTRY['corner-shop'] = {{'git_url': {url!r}}}"},
    )
    _, config, said = converted(old)
    assert config["repos"]["corner-shop"]["ref"].startswith("5dc92ccf")
    assert "could not be reached" in said


def test_tasks_that_cannot_be_passed_and_weak_tests_are_named(old):
    commit(old / "repos/till", {"server/settings.py": ""})
    body = "    assert settings.FEE and settings.DEBUG\n    getsource(total)\n    time.time() - 1\n"
    write(
        old,
        {
            f"{OLD}/tests/pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = test_config\n",
            f"{OLD}/tests/test_config.py": "DEBUG = True\n",
            f"{OLD}/tests/test_aspect_bench_prices.py": f"{MARKED}def test_fee():\n{body}",
            f"{OLD}/tasks/task2.yaml": "id: guests\ndescription: Allow them in settings.py.\n",
        },
    )
    files, _, said = converted(old)
    assert "discount: Can't be passed: its tests look for FEE in their own test_config.py" in said
    assert "guests: Can't be passed by editing server/settings.py" in said
    assert "guest_edits: Can't" not in said
    assert "discount: Some tests search source text" in said
    assert "discount: Some tests time the code" in said
    assert b"# Can't be passed" in files["tasks/corner-shop/discount/task.yaml"]
    assert f"tasks/corner-shop/discount/hidden/{TESTS}/test_config.py" in files


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (f"{OLD}/tasks/task2.yaml", "id: ../../out\n", r"task2.yaml: id: .*slash"),
        (f"{OLD}/tasks/task2.yaml", "id: discount\n", '"discount" is taken'),
        (f"{OLD}/tasks/task2.yaml", "name: No id\n", "task2.yaml: id: is required"),
        (f"{OLD}/tasks/task2.yaml", "id: !!python/name:os.getcwd\n", "task2.yaml, line 1"),
        (REGISTRY, "REPO_REGISTRY = load()", "line 1: REPO_REGISTRY is computed"),
        (REGISTRY, "REPO_REGISTRY = {", "is not valid Python"),
        (REGISTRY, "REPO_REGISTRY = {'corner-shop': {'path': '../..'}}", "are relative"),
    ],
)
def test_bad_input_is_named(old, name, text, message):
    write(old, {name: text})
    with pytest.raises(InputError, match=message):
        converted(old)


def test_only_the_checkout_is_read(old, tmp_path):
    with pytest.raises(InputError, match="root of an Aspect-Bench checkout"):
        converted(old / "src")
    write(tmp_path, {"private.txt": "not the checkout's"})
    (old / OLD / "tests/data.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(InputError, match=r"data\.txt: is a link"):
        converted(old)


@pytest.mark.parametrize("taken", ["aspect-ci.yaml", "Aspect-CI.yml", "kb", "kb/a.md", "link"])
def test_nothing_is_overwritten_or_written_elsewhere(tmp_path, taken):
    out = tmp_path / "out"
    write(tmp_path, {f"out/{taken}": "mine", "elsewhere/file": ""})
    if taken == "link":
        (out / "kb").symlink_to(tmp_path / "elsewhere")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="Nothing was written"):
        write_new(out, {"tasks/t": b"new", "kb/a.md": b"new", "aspect-ci.yaml": b"new"})
    assert contents(tmp_path) == before
