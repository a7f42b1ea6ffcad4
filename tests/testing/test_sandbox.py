"""What an answer's code can reach. Each probe raises on import if it finds anything."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from textwrap import dedent

import pytest
from support import indexes
from support.processes import running
from support.shop import FIX, TARGETS, edit, on_import
from support.users import as_ordinary_user

SECRETS = {
    "ANTHROPIC_API_KEY": "secret-model-key",
    "GITHUB_TOKEN": "secret-github-token",
    "ASPECT_CI_GIT_TOKEN": "secret-git-token",
    "DEPLOY_PASSWORD": "secret-other",
}


@pytest.fixture(params=["warm", "cold", "one sandbox for each cell"])
def how(request, tmp_path):
    """Arguments and variables for `shop.score`."""
    if request.param in ("warm", "cold"):
        return (["--cold"] if request.param == "cold" else []), {}
    # A machine that allows a sandbox, but no namespaces inside it.
    wrapper = tmp_path / "bin/bwrap"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *--cap-add*) exit 1;; esac\nexec {shutil.which("bwrap")} "$@"\n'
    )
    wrapper.chmod(0o755)
    return [], {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}


def test_an_answer_reaches_nothing_of_the_users_or_of_another_cell(shop, tmp_path, how):
    private = tmp_path / "diary.txt"
    private.write_text("secret-file")
    shop.write({".env": "OPENAI_API_KEY=secret-in-file\nCOLOUR=red\n"})
    shop.commit()
    shop.write({"untracked.txt": "secret-untracked"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        probes = {
            "variables": """
                import glob, os
                assert "secret-" not in str(os.environ)
                for file in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline"):
                    try:
                        assert b"secret-" not in open(file, "rb").read(), file
                    except OSError:
                        pass
            """,
            "files": f"""
                import glob, os
                for path in {[str(private), str(shop.root), str(shop.cache / "outcomes")]!r}:
                    assert not os.path.exists(path), path
                assert sorted(set(os.listdir(".")) - {{".pytest_cache"}}) == [
                    ".env", ".git", "AGENTS.md", "aspect-ci.yaml", "shop", "tests"]
                assert open(".env").read().split() == ["COLOUR=red"]
                assert not os.listdir(os.path.expanduser("~"))
                assert not os.path.exists("/etc/shadow")
                assert len(glob.glob("/aspect/data/trees/*")) <= 1
            """,
            "network": f"""
                import socket
                assert socket.socket().connect_ex({listener.getsockname()!r}) != 0
                with socket.create_server(("localhost", 0)) as own:
                    socket.create_connection(own.getsockname()).close()
            """,
            "rights": """
                import os, sys
                assert os.getuid() != 0
                assert "CapEff:\\t0000000000000000" in open("/proc/self/status").read()
                for folder in (sys.prefix, "/usr/lib", "/", "/dev", "/aspect/code"):
                    assert os.statvfs(folder).f_flag & os.ST_RDONLY, folder
                assert not os.access("/proc/sys/kernel/core_pattern", os.W_OK)
            """,
        }
        litter = """
            import builtins, os, socket
            assert not hasattr(builtins, "mark") and "MARK" not in os.environ
            builtins.mark = os.environ["MARK"] = "{}"
            for folder in ("/tmp", "/var/tmp", "/dev/shm", os.path.expanduser("~"), "."):
                open(folder + "/mark", "x").close()
            builtins.server = socket.create_server(("127.0.0.1", 8123))
        """
        probes |= {f"litter{number}": litter.format(number) for number in range(3)}
        # The same probe has to fail when it does find something.
        probes["control"] = "import os; assert not os.path.exists('AGENTS.md')"
        arguments, env = how
        answers = {name: FIX + on_import(code) for name, code in probes.items()}
        cells = shop.score(*arguments, env=SECRETS | env, **answers)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert cells.pop("control").status == "catastrophic"
    assert {name: cell.reason for name, cell in cells.items() if cell.status != "resolved"} == {}


def test_installing_gets_index_settings_and_nothing_else_of_the_users(shop, tmp_path):
    home, library = tmp_path / "home", tmp_path / "wheels"
    (home / ".config/uv").mkdir(parents=True)
    library.mkdir()
    name, data = indexes.wheel("shop_local", "1")
    (library / name).write_bytes(data)
    (home / "diary.txt").write_text("secret-file")
    (home / ".netrc").write_text(
        "machine 127.0.0.1 login ann password for-the-index\n"
        "machine example.com login ann password secret-other-host\n"
    )
    hidden = [str(path) for path in (home, shop.root, shop.root / ".env", shop.cache / "scratch")]
    probe = f"""
        import glob, os, pathlib
        assert not any(map(os.path.exists, {hidden[:3]!r}))
        assert not glob.glob({hidden[3]!r} + "/*/trees")
        seen = glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline")
        seen += [file for file in pathlib.Path.home().rglob("*") if file.is_file()]
        assert len(seen) > 3 and not any(b"secret-" in open(file, "rb").read() for file in seen)
        assert os.getuid() != 0 and os.statvfs("/usr/lib").f_flag & os.ST_RDONLY
        # A link that it leaves must not lead our clean-up into the checkout.
        os.rename("shop", "moved")
        os.symlink({str(shop.root / "shop")!r}, "shop")
    """
    report = """echo '<testsuite><testcase name="a"/></testsuite>' > out.xml"""
    command = f"python -c 'import shop_local, shop_remote' && {report}"
    install = ["uv pip install shop-local shop-remote", "python probe.py"]
    shop.configure(repo={"install": install, "test_command": command, "junit": "out.xml"})
    shop.commit({"probe.py": dedent(probe)})
    shop.write({".env": "OPENAI_API_KEY=secret-in-file"})
    pages = indexes.python_pages("shop_remote", {"1": "2020-01-01"})
    with indexes.serve(pages, "ann:for-the-index") as index:
        settings = f'extra-index-url = ["{index.url}/simple"]\nfind-links = ["{library}"]\n'
        (home / ".config/uv/uv.toml").write_text(settings)
        home.chmod(0o555)
        before = sorted(home.rglob("*"))
        homes = {"HOME": str(home), "RUSTUP_HOME": str(shop.folder / "rustup")}
        result = shop.cli("init", "--no-workflows", env=SECRETS | homes)
    assert (result.code, "1 tests pass" in result.out) == (0, True), result.out + result.err
    assert (sorted(home.rglob("*")), (shop.root / "shop/cart.py").exists()) == (before, True)


def test_the_same_holds_for_a_user_who_is_not_root():
    names = "(reaches_nothing and warm) or installing_gets"
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        command += [f"--basetemp={home}/tests", __file__, "-k", names]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        done = subprocess.run(
            [*as_ordinary_user(home), *command],
            env=env | {"HOME": home},
            capture_output=True,
            text=True,
        )
    assert "2 passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("arguments", [[], ["--no-sandbox"]])
def test_runaway_code_is_stopped_and_the_run_goes_on(shop, arguments):
    marker = f"sleeper-{uuid.uuid4().hex}"
    daemon = (
        "import subprocess, sys\nsubprocess.Popen([sys.executable, '-c', "
        f"'import time; time.sleep(300)', '{marker}'], start_new_session=True)"
    )
    shop.configure(repo={"timeout": 8, "memory": 300, "tests": []})

    def instead(code):
        return edit("    return sum(prices)", code)

    cells = shop.score(
        *arguments,
        loop=instead("    import time\n    while True: time.sleep(1)") + on_import(daemon),
        memory=instead("    hog = []\n    while True: hog.append(b'x' * 10**7)"),
        output=instead("    while True: print('x' * 10**5)"),
        daemon=FIX + on_import(daemon),
    )
    assert cells["loop"].status == "timeout"
    assert "test_half_off" in cells["loop"].reason
    assert (cells["memory"].status, "memory limit" in cells["memory"].reason) == (
        "catastrophic",
        True,
    )
    assert (cells["output"].status, "printed more" in cells["output"].reason) == (
        "catastrophic",
        True,
    )
    assert (cells["daemon"].status, cells["daemon"].fixed) == ("resolved", TARGETS)
    assert running(marker) == []
    assert list((shop.cache / "scratch").iterdir()) == []


def test_without_bubblewrap_answers_are_refused_with_the_line_that_installs_it(shop, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    result = shop.cli("run", *shop.record(a=FIX), env={"PATH": str(tmp_path / "bin")})
    assert result.code == 2
    assert "apt-get install -y bubblewrap" in result.err
