"""The recipes of docs/deployment.md and deploy/ in a real nginx, with only addresses changed."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from tests.interfaces.server.support import serving, until

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")

ROOT = Path(__file__).parents[3]
DOCS = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
PLAIN, *SIGN_ON = re.findall(r"```nginx\n(.*?)```", DOCS, re.DOTALL)
SETTINGS = {
    "trusted_proxy": "127.0.0.1",
    "user_header": "X-Forwarded-User",
    "groups_header": "X-Forwarded-Groups",
    "admin_group": "policy-admins",
    "allowed_hosts": "policies.example.com",
}
CLAIMED = {"X-Forwarded-User": "boss", "X-Forwarded-Groups": "policy-admins"}
SESSIONS = {"ada": "hr,policy-admins", "bo": None}


class SignIn(BaseHTTPRequestHandler):
    def do_GET(self):
        who = self.headers.get("Cookie", "").removeprefix("session=")
        self.send_response(302 if self.path == "/oauth2/start" else 202 if who in SESSIONS else 401)
        if who in SESSIONS:
            self.send_header("X-Auth-Request-User", who)
        if SESSIONS.get(who):
            self.send_header("X-Auth-Request-Groups", SESSIONS[who])
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def nginx(recipe, folder, postilla_url):
    scheme = "https" if "443 ssl" in recipe else "http"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key, certificate = folder / "policies.key", folder / "policies.crt"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    recipe = re.sub(r"listen \d+", f"listen 127.0.0.1:{port}", recipe)
    recipe = recipe.replace("/etc/ssl", str(folder)).replace("http://127.0.0.1:8000", postilla_url)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{recipe} }}"
    )
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            until(lambda: (folder / "pid").exists() or process.poll() is not None)
            with httpx.Client(
                base_url=f"{scheme}://127.0.0.1:{port}",
                headers={"Host": "policies.example.com"},
                verify=ssl.create_default_context(cafile=certificate),
                timeout=120,
                trust_env=False,
            ) as client:
                yield client
        finally:
            process.terminate()


def test_a_client_cannot_name_itself(home, tmp_path):
    with serving(home, **SETTINGS) as server, nginx(PLAIN, tmp_path, server.url) as client:
        assert client.get("/api/me", headers=CLAIMED).status_code == 401
        token = {"Authorization": f"Bearer {server.tokens['cy']}"}
        assert client.get("/api/me", headers=CLAIMED | token).json()["user"] == "cy"


def test_a_server_without_tokens_is_closed_to_the_proxy(home, tmp_path):
    with serving(home, askers={}) as server, nginx(PLAIN, tmp_path, server.url) as client:
        assert client.get("/api/me", headers={"Host": "localhost"}).status_code == 403


def test_the_balancer_keeps_a_reader_on_one_server_until_it_goes(tmp_path):
    def answering(tab):
        """200 is the first server: the second does not know the token."""
        headers = tab | {"Authorization": f"Bearer {servers[0].tokens['cy']}"}
        return [client.get("/api/me", headers=headers).status_code for _ in range(4)]

    with ExitStack() as first, ExitStack() as second:
        stacks = {"one": first, "two": second}
        servers = [stack.enter_context(serving(tmp_path / name)) for name, stack in stacks.items()]
        recipe = (ROOT / "deploy" / "nginx.conf").read_text()
        for name, server in zip(stacks, servers, strict=True):
            recipe = recipe.replace(f"{name}:8000", server.url.removeprefix("http://"))
        tab = {"X-Postilla-Person": servers[0].call("cy", "GET", "/api/me").json()["person"]}
        with nginx(recipe, tmp_path, "") as client:
            assert sorted(answering({})) == [200, 200, 401, 401]
            (usual,) = set(answering(tab))
            (first if usual == 200 else second).close()
            assert set(answering(tab)) == {200, 401} - {usual}


def test_only_the_sign_in_service_names_the_visitor(home, tmp_path):
    def me(who):
        return client.get("/api/me", headers=CLAIMED | {"Cookie": f"session={who}"})

    with ThreadingHTTPServer(("127.0.0.1", 0), SignIn) as sign_in:
        threading.Thread(target=sign_in.serve_forever, args=(0.01,), daemon=True).start()
        locations = SIGN_ON[0].replace(":4180", f":{sign_in.server_port}")
        recipe = PLAIN[: PLAIN.index("location /")] + locations + "}"
        with serving(home, {}, **SETTINGS) as server, nginx(recipe, tmp_path, server.url) as client:
            ada, bo, nobody = me("ada").json(), me("bo").json(), me("")
        sign_in.shutdown()

    assert (ada["user"], ada["groups"], ada["admin"]) == ("ada", ["hr", "policy-admins"], True)
    assert (bo["user"], bo["groups"], bo["admin"]) == ("bo", [], False)
    assert nobody.status_code == 302
