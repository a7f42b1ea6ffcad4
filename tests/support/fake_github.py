"""A loopback stand-in for GitHub's API, with its paging, size limit and permissions.

    with FakeGitHub() as hub:
        hub.fail("POST", "/comments", 502, lands=True)
        subprocess.run([...], env=hub.env())
        assert len(hub.bodies(7)) == 1

Add an endpoint with `@hub.route("GET", "/repos/{repo}/pulls")`. Its function gets the request
and the pattern's groups, and returns a `Reply`.
"""

import itertools
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

BOT = "github-actions[bot]"
TOKEN = "fake-write-token"
READ_TOKEN = "fake-read-token"
COMMENT_LIMIT = 65_536


@dataclass
class Account:
    login: str = BOT
    writes: bool = True


@dataclass
class Request:
    method: str
    path: str
    query: dict
    json: dict | None
    account: Account | None


@dataclass
class Reply:
    json: object = None
    status: int = 200  # 0 drops the connection
    headers: dict = field(default_factory=dict)


@dataclass
class Hook:
    method: str
    pattern: str
    times: int
    action: Callable  # of the request and a function that serves it; returns the reply


def error(status, message, **more):
    return Reply({"message": message, **more}, status)


_FORBIDDEN = error(403, "Resource not accessible by integration")
_NOT_FOUND = error(404, "Not Found")


class FakeGitHub:
    def __init__(self, repository="acme/shop", port=0, prefix=""):
        """`prefix` is "/api/v3" for an Enterprise Server."""
        self.repository = repository
        self.accounts = {TOKEN: Account(), READ_TOKEN: Account(writes=False)}
        self.issues = {7: {"number": 7}}  # pull requests are issues too
        self.comments = {}
        self.requests = []
        self._prefix = prefix
        self._routes = []
        self._hooks = []
        self._ids = itertools.count(1000)
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.hub = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + prefix
        self._add_routes()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def env(self, token=TOKEN):
        return {
            "GITHUB_TOKEN": token,
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_API_URL": self.url,
        }

    def route(self, method, pattern):
        """A later route wins over an earlier one."""
        compiled = re.compile(pattern.replace("{repo}", re.escape(self.repository)))

        def add(handler):
            self._routes.insert(0, (method, compiled, handler))
            return handler

        return add

    def intercept(self, method, pattern, action, times=1):
        """Let `action(request, serve)` answer the next requests whose path holds `pattern`."""
        self._hooks.append(Hook(method, pattern, times, action))

    def fail(self, method, pattern, status, message="Fault", headers=(), times=1, lands=False):
        """With `lands`, the request takes effect and only its answer is lost."""

        def action(_, serve):
            if lands:
                serve()
            return Reply({"message": message}, status, dict(headers))

        self.intercept(method, pattern, action, times)

    def page(self, request, items):
        size = min(int(request.query.get("per_page", 30)), 100)
        number, last = int(request.query.get("page", 1)), max(-(-len(items) // size), 1)
        links = [
            f'<{self.url}{request.path}?{urlencode(request.query | {"page": n})}>; rel="{rel}"'
            for rel, n in (("next", number + 1), ("last", last))
            if number < last
        ]
        headers = {"Link": ", ".join(links)} if links else {}
        return Reply(items[(number - 1) * size : number * size], headers=headers)

    def add_comment(self, issue, body, login=BOT):
        with self._lock:
            number = next(self._ids)
            base = f"{self.url}/repos/{self.repository}/issues"
            self.comments[number] = {
                "id": number,
                "url": f"{base}/comments/{number}",
                "issue_url": f"{base}/{issue}",
                "body": body,
                "user": {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"},
            }
            return self.comments[number]

    def comments_on(self, issue):
        with self._lock:
            return [c for c in self.comments.values() if c["issue_url"].endswith(f"/{issue}")]

    def bodies(self, issue=7):
        return [comment["body"] for comment in self.comments_on(issue)]

    def writes(self):
        """The methods of the requests that asked to change something."""
        return [r.method for r in self.requests if r.method != "GET" and "graphql" not in r.path]

    def answer(self, method, target, authorization, body):
        address = urlsplit(target)
        account = self.accounts.get(authorization.rpartition(" ")[2])
        path, query = address.path.removeprefix(self._prefix), dict(parse_qsl(address.query))
        request = Request(method, path, query, json.loads(body) if body else None, account)
        with self._lock:
            self.requests.append(request)
            due = (h for h in self._hooks if h.times and h.method == method)
            if hook := next((h for h in due if re.search(h.pattern, path)), None):
                hook.times -= 1
        return hook.action(request, lambda: self._serve(request)) if hook else self._serve(request)

    def _serve(self, request):
        if not request.account:
            return error(401, "Bad credentials")
        reads = request.method == "GET" or request.path.endswith("/graphql")
        for method, pattern, handler in self._routes:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                if not (reads or request.account.writes):
                    return _FORBIDDEN
                with self._lock:
                    return handler(request, *found.groups())
        return _NOT_FOUND

    def _add_routes(self):
        on_issue = r"/repos/{repo}/issues/(\d+)/comments"
        by_id = r"/repos/{repo}/issues/comments/(\d+)"

        def invalid(request):
            if len(request.json["body"]) <= COMMENT_LIMIT:
                return None
            detail = {"message": f"Body is too long (maximum is {COMMENT_LIMIT} characters)"}
            return error(422, "Validation Failed", errors=[detail])

        @self.route("GET", "/user")
        def _(request):
            login = request.account.login
            return _FORBIDDEN if login.endswith("[bot]") else Reply({"login": login})

        @self.route("POST", "(?:/api)?/graphql")
        def _(request):
            return Reply({"data": {"viewer": {"login": request.account.login}}})

        @self.route("GET", on_issue)
        def _(request, issue):
            known = int(issue) in self.issues
            return self.page(request, self.comments_on(issue)) if known else _NOT_FOUND

        @self.route("POST", on_issue)
        def _(request, issue):
            if int(issue) not in self.issues:
                return _NOT_FOUND
            body, login = request.json["body"], request.account.login
            return invalid(request) or Reply(self.add_comment(issue, body, login), 201)

        @self.route("PATCH", by_id)
        def _(request, number):
            if not (comment := self.comments.get(int(number))):
                return _NOT_FOUND
            if refusal := invalid(request):
                return refusal
            self.comments[int(number)] = comment | {"body": request.json["body"]}
            return Reply(self.comments[int(number)])

        @self.route("DELETE", by_id)
        def _(request, number):
            return Reply(status=204) if self.comments.pop(int(number), None) else _NOT_FOUND


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        authorization = self.headers.get("Authorization", "")
        reply = self.server.hub.answer(self.command, self.path, authorization, sent)
        if not reply.status:
            return
        body = b"" if reply.json is None else json.dumps(reply.json).encode()
        self.send_response(reply.status)
        fixed = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (fixed | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _handle

    def log_message(self, *_):
        pass
