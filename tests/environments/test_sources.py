"""Repos given by URL, and checkouts that lack history."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import git_text
from aspect_ci.suite.source import Source

SECRET = "fake-git-token"
LOGIN = "Basic " + base64.b64encode(f"x-access-token:{SECRET}".encode()).decode()


class PrivateGit(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers.get_all("Authorization") != [LOGIN]:
            self.send_error(401)
            return
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], input=sent, env=env, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def served(bare):
    """The URL of a private repository, and its five commits."""
    commits = [bare.commit({"n.txt": str(number)}) for number in range(5)]
    bare.git("tag", "-m", "One", "v1", commits[1])
    with ThreadingHTTPServer(("127.0.0.1", 0), PrivateGit) as server:
        server.root = bare.folder
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/shop/.git", commits
        server.shutdown()


def count(at):
    return int(git_text(at.repository, "rev-list", "--count", at.commit))


def test_a_private_url(bare, served):
    url, commits = served

    def source(text=url, **env):
        return Source.open("repos.shop", text, bare.folder, bare.cache, env)

    with pytest.raises(InputError, match="set ASPECT_CI_GIT_TOKEN"):
        source().locate("HEAD")
    with pytest.raises(InputError) as refused:
        source(url.replace("//", "//ann:wrong-password@")).locate("HEAD")
    assert "wrong-password" not in str(refused.value)

    private = source(ASPECT_CI_GIT_TOKEN=SECRET)
    head = private.locate("HEAD")
    assert (head.commit, count(head)) == (commits[4], 2)
    assert private.locate("v1").commit == commits[1]
    assert private.locate(commits[2][:8], parent=True).commit == commits[2]
    assert count(private.locate("main", history=True)) == 5
    newer = bare.commit({"n.txt": "newer"})
    assert private.locate("main").commit == newer
    assert source().locate(commits[3]).commit == commits[3]  # stored, so nothing is asked
    with pytest.raises(InputError, match='"nope" is not in that repository'):
        private.locate("nope")
    stored = b"".join(file.read_bytes() for file in bare.cache.rglob("*") if file.is_file())
    assert SECRET.encode() not in stored
    assert LOGIN.encode() not in stored


def test_a_shallow_checkout_fetches_with_its_own_login_and_stays_as_it_is(bare, served):
    url, commits = served
    checkout = bare.folder / "ci"
    login = f"http.{url.removesuffix('shop/.git')}.extraheader=Authorization: {LOGIN}"
    bare.git("clone", "-q", "--depth=1", "-c", login, url, str(checkout))
    source = Source.open("repos.shop", ".", checkout, bare.cache, {})
    assert source.locate("HEAD").repository == checkout
    assert count(source.locate("HEAD", parent=True)) == 2
    assert count(source.locate(commits[1], parent=True)) == 2
    assert count(source.locate("HEAD", history=True)) == 5
    assert git_text(checkout, "rev-list", "--count", "--all") == "1"
