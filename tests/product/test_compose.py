"""docker-compose.yml, with each service's command run as a plain process. No container runs."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import psutil
import pytest
import sqlalchemy as sa
import yaml

from popout.accounts.credentials import digest
from popout.serving import proxy_networks
from popout.settings import Settings
from popout.storage.migrate import open_storage
from popout.storage.tables.accounts import PasswordAttempt
from popout.storage.tables.studies import Study
from popout_stimuli.errors import InputError
from tests.backend.crowd import Crowd
from tests.backend.databases import PostgresServer, execute, free_port, postgres_programs
from tests.backend.processes import Running, eventually, has_ended
from tests.backend.samples import PASSWORD, create_study, shapes

ROOT = Path(__file__).parents[2]
DATABASE_PASSWORD = "p@ss:w/rd%20?"


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")


def compose_config(**variables):
    require(shutil.which("docker-compose") or shutil.which("docker"), "Docker Compose")
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    ours = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    with tempfile.NamedTemporaryFile() as empty:  # in place of the developer's own .env
        return subprocess.run(
            [*program, "--env-file", empty.name, "--profile=gpu", "--profile=https", "config"],
            cwd=ROOT, env=ours | variables, capture_output=True, text=True, check=False,
        )  # fmt: skip


def services_with(**variables):
    done = compose_config(POSTGRES_PASSWORD=DATABASE_PASSWORD, **variables)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def words(command):
    return shlex.split(command) if isinstance(command, str) else command


def test_nothing_starts_without_a_password_and_only_caddy_faces_the_network():
    refusal = compose_config()
    assert refusal.returncode != 0
    assert "POSTGRES_PASSWORD in .env" in refusal.stderr
    services = services_with()
    for name, service in services.items():
        assert name == "caddy" or all("127.0.0.1" in str(p) for p in service.get("ports", ()))
        assert name == "migrate" or (service["restart"] != "no" and service["healthcheck"])
    proxy = services["caddy"]["networks"]["default"]["ipv4_address"]
    assert services["web"]["environment"]["POPOUT_TRUSTED_PROXIES"] == proxy


def test_the_image_gets_every_package_and_does_not_run_as_root():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    admitted = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert {Path(p).parts[0] for p in wheel["targets"]["wheel"]["packages"]} <= set(admitted)
    assert int(re.findall(r"^USER (\d+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[-1]) > 0


def test_a_mistyped_proxy_is_refused():
    assert proxy_networks("10.0.0.5, ::1,10.1.0.0/16") == ["10.0.0.5/32", "::1/128", "10.1.0.0/16"]
    with pytest.raises(InputError, match="'caddy' does not appear to be"):
        proxy_networks("caddy")


class Deployment(ExitStack):
    """The services, with this machine's loopback address in place of their network."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.port, self.https_port = folder, free_port(), free_port()
        self.url = f"https://localhost:{self.https_port}"
        self.services = services_with(
            POPOUT_PORT=str(self.port),
            POPOUT_PUBLIC_URL=self.url,
            POPOUT_TRUSTED_PROXIES="127.0.0.1",
            POPOUT_WORKER_QUEUES="statistics",
        )

    def start_database(self):
        self.database = PostgresServer()
        options = [word for word in words(self.services["db"]["command"]) if "=" in word]
        with (self.database.data / "postgresql.conf").open("a") as file:
            print(*options, sep="\n", file=file)
        self.enter_context(self.database)
        own = self.services["db"]["environment"]
        url = self.database.url("postgres")
        execute(url, f"CREATE DATABASE {own['POSTGRES_USER']}")
        execute(url, f"ALTER USER {own['POSTGRES_USER']} PASSWORD '{own['POSTGRES_PASSWORD']}'")
        address = sa.make_url(url).set(database="popout", password=DATABASE_PASSWORD)
        return Settings(database_url=address.render_as_string(hide_password=False))

    def run(self, name, command=None):
        programs = [str(Path(sys.executable).parent), str(postgres_programs()), os.environ["PATH"]]
        here = {"PGHOSTADDR": "127.0.0.1", "PGPORT": str(self.database.port)}
        service, home = self.services[name], self.folder / name
        home.mkdir(exist_ok=True)
        running = Running(
            program=words(command or service["command"]),
            cwd=home,
            PATH=os.pathsep.join(programs),
            **service["environment"] | here,
        )
        return self.enter_context(running)

    def is_healthy(self, name):
        kind, *check = self.services[name]["healthcheck"]["test"]
        return self.run(name, check if kind == "CMD" else ["sh", "-c", *check]).process.wait() == 0

    def start_caddy(self):
        """Returns it, and the TLS context that trusts its own authority."""
        caddyfile = shlex.quote(str(ROOT / "deploy" / "Caddyfile"))
        adapting = self.run(
            "caddy", f"sh -c 'caddy adapt --config \"$0\" >config.json' {caddyfile}"
        )
        assert adapting.process.wait() == 0
        file = self.folder / "caddy" / "config.json"
        config = json.loads(file.read_text().replace('"web:', '"127.0.0.1:'))
        config["apps"]["http"]["servers"]["srv0"] |= {
            "listen": [f"127.0.0.1:{self.https_port}"],
            "automatic_https": {"disable_redirects": True},
        }
        file.write_text(json.dumps(config))
        caddy = self.run(
            "caddy", "env XDG_DATA_HOME=. XDG_CONFIG_HOME=. caddy run --config config.json"
        )
        caddy.says("certificate obtained successfully")
        return caddy, ssl.create_default_context(cafile=next(self.folder.rglob("root.crt")))


@pytest.mark.skipif(sys.platform != "linux", reason="it needs several loopback addresses")
def test_the_services_run_a_study_behind_caddy(postgres, tmp_path):
    require(shutil.which("caddy"), "Caddy")
    with Deployment(tmp_path) as up:
        settings = up.start_database()
        assert up.is_healthy("db")
        assert up.run("migrate").process.wait() == 0
        assert not up.is_healthy("web")
        assert not up.is_healthy("worker")
        web, worker, gpu_worker = (up.run(name) for name in ("web", "worker", "gpu-worker"))
        setup_link = web.says(rf"{up.url}/join/\S+")[0]
        worker.says('listening to statistics"')
        gpu_worker.says('listening to models"')
        assert all(map(up.is_healthy, ["web", "worker", "gpu-worker"]))
        caddy, tls = up.start_caddy()
        storage = up.enter_context(closing(open_storage(settings)))

        def browser(url, address):
            transport = httpx.HTTPTransport(verify=tls, local_address=address)
            headers = {"Origin": up.url, "X-Forwarded-For": "203.0.113.9"}
            return up.enter_context(
                httpx.Client(base_url=url, transport=transport, headers=headers, timeout=60)
            )

        # Each claims to be forwarding for someone else, and only Caddy is believed.
        admin = browser(up.url, "127.0.0.2")
        account = {"email": "admin@example.org", "password": PASSWORD}
        joined = admin.post(setup_link, data=account | {"name": "Admin"})
        assert {"Secure", "HttpOnly"} <= set(joined.headers["set-cookie"].split("; "))
        for client in (admin, browser(f"http://127.0.0.1:{up.port}", "127.0.0.3")):
            client.post("/sign-in", data=account | {"password": "wrong"})
        with storage.session() as db:
            seen = set(db.scalars(sa.select(PasswordAttempt.address_key)))
        assert seen == {digest("127.0.0.2"), digest("127.0.0.3")}

        study = create_study(admin, shapes(12), status="open", settings={"practice_trials": 0})
        assert study["link"].startswith(f"{up.url}/s/")
        with storage.session() as db:
            row = db.get_one(Study, study["id"])
        children = psutil.Process(web.process.pid).children()
        serving = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        assert len(serving) == 2
        with Crowd(f"http://127.0.0.1:{up.port}", row) as crowd:
            serving[0].kill()
            crowd.goes_on()
        crowd.check_stored(storage)

        analyses = f"/api/v1/studies/{study['id']}/analyses"
        asked = admin.post(analyses, json={"name": "search", "options": {"splits": 2}}).json()
        eventually(lambda: admin.get(f"{analyses}/{asked['id']}").json()["finished_at"])
        assert admin.get(f"{analyses}/{asked['id']}").json()["status"] == "done"

        web.kill()
        eventually(lambda: all(map(has_ended, serving)))
        assert worker.stop() == 0
        os.utime(tmp_path / "worker" / "heartbeat", (time.time() - 31,) * 2)
        assert not up.is_healthy("worker")
        logged = "".join(each.output for each in (web, worker, gpu_worker, caddy))
        for private in (DATABASE_PASSWORD, *account.values(), "127.0.0.2", crowd.people[0].token):
            assert private not in logged
