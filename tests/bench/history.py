"""A server on generated history, which is made and imported once and then kept in .cache/."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.client import Client
from tests.support.server import Server

CACHE = Path(".cache/bench").resolve()


def source(sessions):
    """A Hermes home of this size, and its manifest."""
    folder, manifest = CACHE / str(sessions) / "source", CACHE / str(sessions) / "manifest.json"
    if not manifest.exists():
        print(f"Generating {sessions:,} sessions", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        generator = [sys.executable, "tests/support/make_hermes_home.py", folder]
        options = ["--sessions", str(sessions), "--base-url", "http://127.0.0.1:9"]
        manifest.write_bytes(subprocess.check_output(generator + options))
    return folder, json.loads(manifest.read_text())


def imported(sessions):
    root = CACHE / str(sessions) / "imported"
    if not (root / "done").exists():
        folder, _ = source(sessions)
        print(f"Importing {sessions:,} sessions", file=sys.stderr)
        shutil.rmtree(root, ignore_errors=True)
        Server(root).run("import", "hermes", folder, check=True)
        (root / "done").touch()
    return root / "data"


@contextmanager
def serving(sessions, provider):
    """A server on a fresh copy of that history, with `manifest` and a client `main`."""
    data = imported(sessions)
    with tempfile.TemporaryDirectory(dir=CACHE) as root:
        server = Server(root)
        shutil.copytree(data, server.home)
        os.sync()  # Or writing the copy out competes with what is timed.
        for config in server.home.glob("profiles/*/config.yaml"):
            config.write_text(re.sub(r"http://127\.0\.0\.1:9\b", provider.url, config.read_text()))
        server.manifest, server.main = source(sessions)[1], Client(server, "default")
        try:
            server.start()
            server.main.ask(server.main.new_session(title="Warm-up"), "hello")
            yield server
        finally:
            server.stop()
            provider.forget()
