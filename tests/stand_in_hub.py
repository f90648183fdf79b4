"""As much of the Hugging Face Hub as publishing and loading use, in memory, on loopback."""

import base64
import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

COMMIT = "1" * 40
USER = "someone"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def do_GET(self):
        path, repositories = unquote(urlsplit(self.path).path), self.server.repositories
        if path == "/api/whoami-v2":
            return self.reply({"name": USER})
        api = re.match(r"/api/(model|space)s/([^/]+/[^/]+)(/tree)?", path)
        file = re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path)
        name = api.group(1, 2) if api else ("model", file[1]) if file else None
        if name not in repositories:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        revision = re.search(r"/(?:resolve|revision|tree)/([^/]+)", path)
        if revision and revision[1] not in ("main", "v1", COMMIT):
            return self.reply({}, 404, X_Error_Code="RevisionNotFound")
        files = repositories[name]
        if api and api[3]:
            return self.reply(
                [{"type": "file", "path": p, "size": len(data), "oid": COMMIT} for p, data in files.items()]
            )
        if api:
            return self.reply({"id": api[2], "sha": COMMIT, "siblings": [{"rfilename": p} for p in files]})
        if file[3] not in files:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=COMMIT)
        return self.reply(files[file[3]], ETag=f'"{hashlib.sha1(files[file[3]]).hexdigest()}"', X_Repo_Commit=COMMIT)

    do_HEAD = do_GET

    def do_POST(self):
        body, address = self.rfile.read(int(self.headers["Content-Length"])), f"http://{self.headers['Host']}"
        if self.path == "/api/validate-yaml":
            return self.reply({})
        if self.path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            self.server.repositories.setdefault((asked["type"], name), {})
            return self.reply({"url": f"{address}/{'spaces/' * (asked['type'] == 'space')}{name}"})
        kind, name, action = re.match(r"/api/(model|space)s/([^/]+/[^/]+)/(\w+)", self.path).groups()
        if action == "preupload":
            modes = [
                {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in json.loads(body)["files"]
            ]
            return self.reply({"files": modes})
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.server.repositories[kind, name][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del self.server.repositories[kind, name][line["value"]["path"]]
        return self.reply({"commitUrl": f"{address}/{name}/commit/{COMMIT}", "commitOid": COMMIT})


@contextmanager
def stand_in_hub():
    """Its address, and its files by (kind, name)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repositories = {}
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", server.repositories
        server.shutdown()
