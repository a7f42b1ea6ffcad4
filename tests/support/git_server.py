"""Serves a folder of bare repositories over HTTP, as GitHub serves private ones."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class GitServer:
    """`accounts` are FakeGitHub's: any of their tokens reads, and one that writes may push."""

    def __init__(self, root, accounts):
        self.root, self.accounts, self.tokens = root, accounts, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.git = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        git, sent = self.server.git, self.headers.get_all("Authorization", [])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if len(sent) != 1:  # GitHub refuses a second header too
            self.send_response(400 if sent else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="GitHub"')
            return self.end_headers()
        git.tokens.append(base64.b64decode(sent[0].split()[1]).decode().partition(":")[2])
        account = git.accounts.get(git.tokens[-1])
        if not account or ("git-receive-pack" in self.path and not account.writes):
            return self.send_error(403)
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(git.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": account.login,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, capture_output=True, env=env)
        head, _, answer = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200").split()[0]))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(answer)

    do_GET = do_POST = _handle

    def log_message(self, *_):
        pass
