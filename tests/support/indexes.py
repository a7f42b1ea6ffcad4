"""Package indexes on this machine: a folder of wheels, and a loopback server."""

import base64
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def wheel(name, version, code="", requires=()):
    """Its file's name and content."""
    data, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(data, "w") as files:
        files.writestr(f"{name}.py", f"VERSION = {version!r}\n{code}")
        needs = "".join(f"Requires-Dist: {other}\n" for other in requires)
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        files.writestr(f"{info}/METADATA", metadata)
        tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        files.writestr(f"{info}/WHEEL", tags)
        files.writestr(f"{info}/RECORD", "")
    return f"{name}-{version}-py3-none-any.whl", data.getvalue()


def archive(files):
    """A .tar.gz of executable files."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text.encode()), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def python_pages(name, uploads):
    """A package's page and wheels in the simple API, from the day that each version came out."""
    wheels = {wheel(name, version): day for version, day in uploads.items()}
    listed = [
        {"filename": file, "url": f"/{file}", "hashes": {}, "upload-time": f"{day}T00:00:00Z"}
        for (file, _), day in wheels.items()
    ]
    page = f"/simple/{name.replace('_', '-')}/"
    return {page: {"files": listed}} | {f"/{file}": data for file, data in wheels}


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path, 404)
        if self.server.login not in (None, self.headers.get("Authorization")):
            page = 401
        if isinstance(page, int):
            return self.send_error(page)
        body = page if isinstance(page, bytes) else json.dumps(page).encode()
        self.send_response(200)
        simple = self.path.startswith("/simple/")
        kind = "application/vnd.pypi.simple.v1+json" if simple else "application/json"
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serve(pages, login=None):
    """Each path's page is bytes, a JSON value or an error's status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        server.pages = pages
        server.login = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
