import yaml
from support.shop import FIX, on_import

# Were a server shared, the second cell's CREATE TABLE would fail, or its counts be too high.
USES_BOTH = """\
import os
import subprocess
import time


def ask(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_postgres():
    sql = "insert into visits values (1); select pg_sleep(0.3); select count(*) from visits"
    assert ask("psql", os.environ["DATABASE_URL"], "-qtAc", sql) == "1"


def test_redis():
    assert ask("redis-cli", "-u", os.environ["REDIS_URL"], "incr", "visits") == "1"
"""
NEEDS_POSTGRES = """\
import socket


def test_nothing():
    pass


def test_server():
    if socket.socket().connect_ex(("127.0.0.1", 5432)):
        raise OSError("connection to PostgreSQL failed")
"""


def test_each_cell_has_servers_of_its_own(shop):
    shop.commit({"tests/test_servers.py": USES_BOTH})
    shop.configure(
        repo={
            "services": ["postgres", "redis"],
            "env": {"DATABASE_URL": "postgresql://postgres@${PGHOST}:${PGPORT}/shop"},
            "setup": ["createdb shop", 'psql "$DATABASE_URL" -c "create table visits (n int)"'],
        }
    )
    meddles = "import os\nos.system('psql $DATABASE_URL -c \"insert into visits values (2)\"')"
    cells = shop.score("--jobs", 2, "--cold", meddles=FIX + on_import(meddles), good=FIX)
    assert cells["good"].status == "resolved"
    assert cells["meddles"].broken == ("tests/test_servers.py::test_postgres",)
    assert shop.last.tasks[0].passing == 6

    refused = shop.cli("run", *shop.record(good=FIX), "--no-sandbox")
    assert (refused.code, "private network" in refused.err) == (2, True)
    shop.configure(repo={"services": ["redis"], "setup": ["echo No such table; exit 7"]})
    failed = shop.cli("init")
    assert (failed.code, "No such table" in failed.out) == (1, True)


def test_init_adds_the_server_that_the_tests_look_for(bare):
    bare.commit({"tests/test_server.py": NEEDS_POSTGRES})
    assert "2 tests pass, 0 fail" in bare.cli("init").out
    repo = yaml.safe_load((bare.root / "aspect-ci.yaml").read_text())["repos"]["shop"]
    assert repo["services"] == ["postgres"]
