"""Which commits each event compares, and what is refused."""

import base64
import signal

import pytest
from support.fake_github import TOKEN
from support.fake_models import Fault
from support.git_server import GitServer
from support.hosted import BAD_HINT, HINT
from support.jobs import Job, first_job, one_job
from support.processes import wait_until
from support.shop import CART, FIX, HIDDEN_TESTS

from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.handoff import load_plan
from aspect_ci.ci.inputs import read_inputs
from aspect_ci.common.errors import InputError


def planned(job, **inputs):
    """Each arm's KB files."""
    job.plan(**inputs)
    folder = JobFolder(job.folder)
    return {arm.name: arm.kb for arm in load_plan(folder.job, folder.cache).suite.repos[0].arms}


def test_a_pull_request_is_compared_with_its_real_base(hosted):
    hosted.push()
    hosted.pull({"AGENTS.md": BAD_HINT})
    hosted.shop.configure(repo={"kb": ["AGENTS.md", "MAP.md"]})
    base = hosted.push({"MAP.md": "A map.\n"}).sha  # after the event's base.sha
    event = hosted.pull({})  # a bad commit, then an empty one

    arms = planned(first_job(hosted, event))
    assert arms["head"] == {"AGENTS.md": BAD_HINT, "MAP.md": "A map.\n"}
    assert arms["base"] == {"AGENTS.md": "Discounts are fractions of one.\n", "MAP.md": "A map.\n"}

    event.name, event.payload = "merge_group", {"merge_group": {"base_sha": base}}
    assert planned(first_job(hosted, event)) == arms


def test_unsafe_or_unclear_set_ups_are_refused(hosted):
    hosted.push()
    event = hosted.pull({"AGENTS.md": HINT})
    job = Job(hosted, event, checkout=event.payload["pull_request"]["head"]["sha"])
    assert "not the pull request's merge commit" in job.plan(code=2).err
    assert "without `ref`" in job.summary

    job = first_job(hosted, event)
    job.plan()
    assert "ANTHROPIC_API_KEY must be set" in job.step("ask", 2, ANTHROPIC_API_KEY="").err
    refusal = job.step("ask", 2, ASPECT_CI_MODEL_ENV="A=1\nsecret-without-a-name")
    assert "Line 2 of MODEL_ENV" in refusal.err and "secret-without" not in refusal.err
    target = {"GITHUB_EVENT_NAME": "pull_request_target"}
    assert "would let anyone spend" in job.plan(code=2, env=target).err
    assert hosted.models.requests == []


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"MAX_COST": "$5"}, "max-cost: Input should be a valid number"),
        ({"MAX_COST": "nan"}, "max-cost: Input should be a finite number"),
        ({"FAIL_ON": "always"}, "fail-on: Input should be 'worse' or 'never'"),
        ({"SHARDS": "257"}, "shards: Input should be less than or equal to 256"),
        ({"PR": "#7"}, "give both `pr` and `commit`"),
        ({"BASE": "main", "NIGHTLY": "true"}, "give only one of"),
    ],
)
def test_a_bad_input_is_named(given, message):
    with pytest.raises(InputError, match=message):
        read_inputs({f"ASPECT_CI_INPUT_{name}": value for name, value in given.items()})


def test_dependabot_is_not_run_and_does_not_fail(hosted):
    hosted.push()
    job = one_job(hosted, hosted.pull({"AGENTS.md": HINT}, author="dependabot[bot]"))
    assert job.outputs["verdict"] == "not_run"
    assert "Dependabot gets no model key" in job.summary
    assert (hosted.models.requests, hosted.hub.writes()) == ([], [])


def test_a_reviewed_commit_gives_only_its_own_change_of_text(hosted):
    shop = hosted.shop
    shop.configure(repo={"kb": ["*.md"]})
    hosted.push({"MAP.md": "Old map.\n"})
    hosted.pull({"AGENTS.md": HINT, "aspect-ci.yaml": "models: [openai:theirs]\n"}, fork=True)
    hosted.push({"MAP.md": "New map.\n"})  # the fork is now behind
    reviewed = hosted.pull({}, fork=True).payload["pull_request"]["head"]["sha"]
    job = first_job(hosted, hosted.on_main("workflow_dispatch"))

    arms = planned(job, pr=7, commit=reviewed.upper())
    assert arms["head"] == {"AGENTS.md": HINT, "MAP.md": "New map.\n"}
    assert arms["base"]["MAP.md"] == "New map.\n"

    assert "must be the full id" in job.plan(code=2, pr=7, commit=reviewed[:12]).err
    assert "Pull request 8 has no merge commit" in job.plan(code=2, pr=8, commit=reviewed).err
    later = hosted.pull({"AGENTS.md": BAD_HINT}, fork=True).payload["pull_request"]["head"]["sha"]
    assert f"is of {later}, not of {reviewed}" in job.plan(code=2, pr=7, commit=reviewed).err


def test_the_workflows_token_reaches_no_other_server(hosted):
    with GitServer(hosted.git.root, hosted.hub.accounts) as other:
        hosted.shop.configure(repo={"source": f"{other.url}/acme/shop"})
        job = first_job(hosted, hosted.push())
        assert "can't fetch" in job.plan(code=2).err
        assert other.tokens == []
        fork = one_job(hosted, hosted.pull({"AGENTS.md": HINT}, fork=True))
        assert fork.outputs["verdict"] == "not_run"

        hosted.private = False
        job = first_job(hosted, hosted.push())
        refusal = job.plan(code=2, env={"ASPECT_CI_GIT_TOKEN": TOKEN})
        assert "this repository is public" in refusal.err


@pytest.mark.parametrize("persisted", [False, True])
def test_a_task_from_history_is_fetched_with_one_login(hosted, persisted):
    """GitHub answers 400 to a request with two Authorization headers."""
    shop = hosted.shop
    shop.commit({"shop/old.py": ""})
    done = shop.commit({"shop/cart.py": CART + "# Done\n", "tests/test_discount.py": HIDDEN_TESTS})
    shop.git("rm", "-rq", "tasks", "shop/old.py")
    shop.task("mined", hidden={}, solution=None, commit=done)
    hosted.push()
    job = first_job(hosted, hosted.pull({"AGENTS.md": HINT}))
    if persisted:  # as actions/checkout does by default
        login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        setting = f"http.{hosted.git.url}/.extraheader", f"AUTHORIZATION: basic {login}"
        shop.git("-C", job.workspace, "config", *setting)
    job.plan()
    assert list(job.folder.glob("job/trees/*/shop/old.py"))


def test_suites_keep_their_own_comments_and_limits(hosted):
    shop = hosted.shop
    shop.configure(fail_above={"cost": 0})
    strict = (shop.root / "aspect-ci.yaml").read_text()
    shop.configure(fail_above={})
    hosted.push({"strict.yaml": strict})
    event = hosted.pull({"AGENTS.md": BAD_HINT})

    jobs = one_job(hosted, event), one_job(hosted, event, code=1, config="strict.yaml")
    assert "above the 0 of fail_above.cost" in jobs[1].summary
    assert len(hosted.hub.bodies()) == 2
    for output in ("artifact", "answers-prefix"):
        assert jobs[0].outputs[output] != jobs[1].outputs[output]

    one_job(hosted, hosted.pull({"AGENTS.md": "Discounts are fractions of one.\n"}))  # undone
    assert ["Unchanged" in body for body in hosted.hub.bodies()] == [True, False]


def test_a_cancelled_step_leaves_its_answers_to_be_saved(hosted):
    hosted.models.reply = lambda prompt: Fault.STALL if HINT in prompt else FIX
    hosted.shop.configure(models=[{"provider": "openai", "model": "m", "api_key_env": "OWN_KEY"}])
    hosted.push()
    job = first_job(hosted, hosted.pull({"AGENTS.md": HINT}))
    job.plan()
    key = {"ASPECT_CI_MODEL_ENV": '# ours\r\nexport OWN_KEY="key-of-our-own"\r\nN=1'}
    job.step("ask", **key)
    job.step("try")
    asking = job.start("answer", **key)
    saved = job.folder / job.outputs["answers-path"]
    wait_until(lambda: list(saved.glob("texts/*/*.json")))
    asking.send_signal(signal.SIGTERM)
    out, _ = asking.communicate()

    assert asking.returncode and job.outputs["asked"] == "true"
    assert out == "::add-mask::key-of-our-own\n"
    assert hosted.models.requests[0].headers["authorization"] == "Bearer key-of-our-own"
