"""Throw-away databases: SQLite files, and a real PostgreSQL server on a free loopback port."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import psycopg
import sqlalchemy as sa

from popout.settings import Settings
from popout.storage.migrate import open_storage
from popout.storage.tables import METADATA
from tests.backend.processes import eventually


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def postgres_programs() -> Path | None:
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    if os.name == "nt":  # where pg_ctl's server would hold our pipes open
        return None
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class PostgresServer:
    """`durable=True` keeps fsync on, for tests that kill the server and for benchmarks."""

    def __init__(self, *, durable: bool = False) -> None:
        self.port = free_port()
        self.durable = durable
        self.folder = Path(tempfile.mkdtemp(prefix="popout-postgres-"))
        self.data = self.folder / "data"
        self._password = secrets.token_hex(16)
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        (self.folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run(
            "initdb", "--username=popout", "--auth=password", "--pwfile=password",
            "--encoding=UTF8", "--locale=C", "--no-sync",
        )  # fmt: skip

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c shared_buffers=32MB"
        self._run("pg_ctl", "start", "--log=log", "-o", options + ("" if self.durable else " -F"))

    def url(self, database: str) -> str:
        return f"postgresql://popout:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self) -> str:
        """The URL of a new database with no tables."""
        name = f"test_{next(self._numbers)}"
        execute(self.url("postgres"), f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        return self.url(name)

    def _run(self, program: str, *arguments: str, check: bool = True) -> None:
        folder = postgres_programs()
        assert folder, "PostgreSQL is not installed"
        done = subprocess.run(
            [folder / program, "-D", self.data, *arguments],
            user=self._user, cwd=self.folder, capture_output=True, text=True, check=False,
        )  # fmt: skip
        assert done.returncode == 0 or not check, done.stdout + done.stderr


@contextmanager
def pooled(url: str) -> Iterator[str]:
    """The URL of a PgBouncer in transaction mode, which deals out three connections in turn."""
    server, port = sa.make_url(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"{server.username}" "{server.password}"')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host={server.host} port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\n"
            "default_pool_size = 3\nserver_round_robin = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen(["pgbouncer", "-q", "ini"], user=user, cwd=folder) as pooler:
            try:
                eventually(lambda: pooler.poll() is not None or _is_listening(port))
                yield server.set(port=port).render_as_string(hide_password=False)
            finally:
                pooler.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def execute(url: str, statements: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statements)


def migrated(url: str) -> str:
    open_storage(Settings(database_url=url)).close()
    return url


def empty_postgres(url: str) -> None:
    """Return a migrated database to its first state, far sooner than a new one could be made."""
    tables = reversed(METADATA.sorted_tables)
    execute(
        url,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid();"
        "DROP SCHEMA IF EXISTS dbos CASCADE;"
        + "".join(f'DELETE FROM "{table.name}";' for table in tables)
        + "SELECT setval(oid, 1, false) FROM pg_class"
        " WHERE relkind = 'S' AND relnamespace = 'public'::regnamespace",
    )
