"""Real processes for tests and benchmarks: Hatstand, and the loopback model endpoint."""

import os
import re
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import requests
import yaml

from hatstand.storage.database import Connection
from tests.support.client import Client
from tests.support.docs import ROOT
from tests.support.waiting import until

HATSTAND = str(Path(sys.executable).with_name("hatstand"))
INHERITED = ("PATH", "LANG", "LC_ALL", "TMPDIR")


class Server:
    """`hatstand serve` on the data folder `root/data`, with `root/user` as the home folder."""

    def __init__(self, root, env=None, args=(), command=(HATSTAND,)):
        self.root, self.args, self.command = Path(root), list(args), list(command)
        self.home, self.user_home = self.root / "data", self.root / "user"
        self.user_home.mkdir(parents=True, exist_ok=True)
        self.log_file = self.root / "server.log"
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env |= {"HOME": str(self.user_home), "HATSTAND_HOME": str(self.home), **(env or {})}
        self.port, self.process = 0, None
        self.api = Client(self)

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def start(self):
        """Start, or start again on the same port."""
        earlier = len(self.log)
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--no-browser", "--port", str(self.port), *self.args],
                env=self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def link():
            assert self.process.poll() is None, self.log
            return re.search(r"(http://\S+:(\d+))/\?token=(\S+)\n", self.log[earlier:])

        self.url, port, self.token = until(link, 60, "the server").groups()
        self.port = int(port)
        return self

    def kill(self):
        self.process.kill()
        self._ended()

    def stop(self):
        if self.process:
            self.process.terminate()
            self._ended()

    def _ended(self):
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    @contextmanager
    def database(self):
        """Its database, opened from outside. Changes are committed on leaving."""
        path = self.home / "hatstand.db"
        with closing(sqlite3.connect(path, timeout=30, factory=Connection)) as db, db:
            yield db

    def run(self, *arguments, **options):
        """Run another `hatstand` command on the same data folder."""
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)


class Provider:
    """The loopback endpoint. Each profile gets its own path on it, so the log tells them apart."""

    def __init__(self, *arguments, module="tests.support.fake_provider"):
        self.process = subprocess.Popen(
            [sys.executable, "-m", module, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()

    def base_url(self, profile):
        return f"{self.url}/{getattr(profile, 'name', profile)}/v1"

    def requests(self, profile, method="POST"):
        """What was sent to this profile's path, oldest first. Title requests are among them."""
        prefix = f"/{getattr(profile, 'name', profile)}/"
        log = requests.get(f"{self.url}/_log", timeout=30).json()
        return [r for r in log if r["path"].startswith(prefix) and method in (None, r["method"])]

    def forget(self):
        requests.delete(f"{self.url}/_log", timeout=30)

    def stop(self):
        self.process.kill()
        self.process.communicate()


def unique(stem):
    return f"{stem}-{uuid.uuid4().hex[:6]}"


def add_profile(server, provider, name=None, config=None, env=None, files=None):
    """Drop a ready profile's folder into the data folder, and return a client under it.

    `config` replaces top-level keys (None removes one), or is the whole file if it is a string.
    """
    client = Client(server, name or unique("profile"))
    client.key = f"key-of-{client.name}"
    client.folder = server.home / "profiles" / client.name
    client.workspace = server.root / "workspaces" / client.name
    client.workspace.mkdir(parents=True, exist_ok=True)
    if not isinstance(config, str):
        model = {
            "default": "fake-small",
            "provider": "custom",
            "base_url": provider.base_url(client),
            "api_key": "${MODEL_API_KEY}",
        }
        settings = {"model": model, "workspace": str(client.workspace), **(config or {})}
        config = yaml.safe_dump({k: v for k, v in settings.items() if v is not None})
    variables = {"MODEL_API_KEY": client.key, **(env or {})}
    dotenv = "".join(f"{k}={v}\n" for k, v in variables.items() if v is not None)
    for path, text in {".env": dotenv, "config.yaml": config, **(files or {})}.items():
        (client.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (client.folder / path).write_text(text)
    return client
