"""A real viewer in a thread, a plain client for it, and a small workspace to look at."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from html.parser import HTMLParser
from urllib.parse import urlencode, urlsplit

from membrick.cli.commands.registrations import connected
from membrick.cli.web.server import Viewer
from membrick.config.base import times
from membrick.pipeline.state import injections

ANSWER = "The **stub** never answers, so see __init__.py and `RETRY`:\n\n```python\ndef pay():\n    return 5\n```"


class Reply(HTMLParser):
    """A response of the viewer. `words` is what a reader sees, and `tags` has each element's name and attributes."""

    def __init__(self, response):
        super().__init__()
        self.status = response.status
        self.headers = response.headers
        self.body = response.read().decode()
        self.words = ""
        self.tags = []
        self.feed(self.body)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.words += data

    def links(self, **attributes):
        """Return the address of each link that has all these attributes."""
        return [found["href"] for tag, found in self.tags if tag == "a" and attributes.items() <= found.items()]


class Site:
    """A plain HTTP client for the viewer at `address`, which includes the viewer's token."""

    def __init__(self, address, project=None):
        parts = urlsplit(address)
        self.address = address
        self.project = project
        self.origin = f"http://{parts.netloc}"
        self.port = parts.port
        self.token = parts.query.removeprefix("token=")

    def link(self, path, **arguments):
        """Return the path with a query of the token and `arguments`."""
        return f"{path}?{urlencode({'token': self.token} | arguments)}"

    def request(self, target, method="GET", headers=None, form=None):
        """Send one request for `target` as it is, adding no token and following no redirect, and return the `Reply`."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target.partition("#")[0], form and urlencode(form), headers or {})
            return Reply(connection.getresponse())

    def get(self, path, **arguments):
        """Request a page with the token and `arguments` in its query, and return the `Reply`."""
        return self.request(self.link(path, **arguments))

    def post(self, path, **form):
        """Submit a form, follow its redirect as a browser does, and return the `Reply`."""
        reply = self.request(self.link(path), "POST", {"Origin": self.origin}, form)
        return self.request(reply.headers["location"]) if reply.status == 303 else reply


@contextmanager
def serving(project):
    """Run a viewer on the project in a thread, and yield a `Site` for it, whose `viewer` is the server."""
    viewer = Viewer(str(project.root), lambda: connected(project.workspace))
    thread = threading.Thread(target=viewer.serve)
    thread.start()
    try:
        site = Site(viewer.address, project)
        site.viewer = viewer
        yield site
    finally:
        viewer.stop()
        thread.join()


def line(source, kind, content, at, **provenance):
    """Return one memory as a line of JSON for `import_lines`, with `at` as its time."""
    return json.dumps({"source": source, "kind": kind, "content": content, "created_at": at, "provenance": provenance})


def fill(project):
    """Store today's session on `fix/pay` with a failure and an injection, an old one of 400 calls, and a note."""
    now = times.now()
    today = {"session_id": "today", "provider": "claude", "branch": "fix/pay"}
    old = {"session_id": "old", "provider": "codex", "branch": "main"}
    failure = "Input:\ncommand: pytest -k pay\n\nError:\nTimeoutError: payment retry gave up"
    calls = (
        line(
            f"c{n}", "tool_result", f"Input:\ncommand: step {n}\n\nResult:\n{result}", 1.7e9 + n, tool_name="sh", **old
        )
        for n, result in enumerate(["done"] * 350 + ["found a zeppelin"] + ["done"] * 49, start=1)
    )
    project.memory.import_lines(
        [
            line("ask", "turn", f"User: Why does checkout hang?\n\nAssistant: {ANSWER}", now - 9, **today),
            line("run", "tool_result", failure, now - 8, tool_name="Bash", failed=True, **today),
            line("big", "turn", "User: Migrate the warehouse\n\nAssistant: Migrated.", 1.7e9, **old),
            *calls,
        ]
    )
    note = project.memory.remember("The staging proxy listens on port 8443.")
    injections.record(project.workspace, "today", "prompt", [note.id], 321, "two telling terms match")
    injections.record(project.workspace, "today", "prompt", [], 0, "the prompt has no telling term")
