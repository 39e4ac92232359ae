"""A real Gitea on loopback, from conda-forge, with two users."""

import os
import shutil
import socket
import subprocess

import requests

from tests.support.docs import ROOT
from tests.support.waiting import until

CACHE = ROOT / ".cache/gitea"
PACKAGE = "gitea=1.25.5"
SETTINGS = """
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


def program():
    if not (CACHE / "bin/gitea").exists():
        installer = shutil.which("micromamba") or shutil.which("conda")
        assert installer, "This test installs Gitea from conda-forge. Install micromamba first."
        options = ("--yes", "--quiet", "--override-channels", "--channel", "conda-forge")
        subprocess.run([installer, "create", *options, "--prefix", CACHE, PACKAGE], check=True)
    return CACHE / "bin/gitea"


class Gitea:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        folder.mkdir()
        (folder / "app.ini").write_text(SETTINGS.format(port=port, folder=folder))
        self.url, self.tokens = f"http://127.0.0.1:{port}", {}
        self._command = [program(), "--work-path", folder, "--config", folder / "app.ini"]
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        self.http = requests.Session()
        self.http.trust_env = False
        self._run("migrate")
        for name in ("dev", "reviewer"):
            account = ("--username", name, "--email", f"{name}@example.com", "--random-password")
            self._run("admin", "user", "create", *account, "--must-change-password=false")
            token = ("generate-access-token", "--username", name, "--raw", "--scopes")
            scopes = "write:repository,write:issue,read:user"
            self.tokens[name] = self._run("admin", "user", *token, scopes).split()[-1]
            self.tokens[f"{name} in full"] = self._run(
                "admin", "user", *token, "all", "--token-name", "full"
            ).split()[-1]
        with (folder / "output.log").open("w") as log:
            self.process = subprocess.Popen(
                [*self._command, "web"], env=self._env, stdout=log, stderr=log
            )
        until(self._is_up, 120, "Gitea")

    def _run(self, *arguments):
        done = subprocess.run(
            [*self._command, *arguments], env=self._env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _is_up(self):
        assert self.process.poll() is None
        try:
            return self.http.get(f"{self.url}/api/healthz", timeout=5).ok
        except requests.RequestException:
            return False

    def call(self, user, method, path, /, **body):
        headers = {"Authorization": f"token {self.tokens[f'{user} in full']}"}
        url = f"{self.url}/api/v1{path}"
        reply = self.http.request(method, url, json=body or None, headers=headers, timeout=60)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def stop(self):
        self.process.kill()
        self.process.wait()
