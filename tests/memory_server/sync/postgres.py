"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.memory_server.sync.peers import ROLES
from tests.processes import free_port


def find_programs():
    """Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    """Each machine has a role of its own, so that one can be cut off while the others carry on."""

    def __init__(self, port, connection):
        self._port = port
        self.run = connection.execute
        for role in ROLES:
            self.run(f"CREATE ROLE {role} SUPERUSER LOGIN")

    def url(self, role):
        return f"postgresql://{role}@127.0.0.1:{self._port}/postgres"

    def settings(self, role):
        return {"moorings_sync_url": self.url(role)}

    def cut_off(self, role):
        self.run(f"ALTER ROLE {role} NOLOGIN")
        self.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", [role])

    def let_in(self, role):
        self.run(f"ALTER ROLE {role} LOGIN")

    def rows(self):
        return self.run("SELECT count(*) FROM moorings_changes").fetchone()[0]

    def dump(self):
        return "\n".join(row[0] for row in self.run("SELECT each::text FROM moorings_changes each"))


@contextmanager
def running_postgres(programs):
    import psycopg

    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folder is closed to other users

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        if user:
            shutil.chown(folder, user)
        port = free_port()
        run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8")
        with Path(folder, "data", "postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nfsync = off\n")
            conf.write("default_transaction_isolation = 'repeatable read'\n")  # the harder case
        run("pg_ctl", "start", "--log=log", "--timeout=200")
        try:
            with psycopg.connect(f"postgresql://postgres@127.0.0.1:{port}", autocommit=True) as connection:
                yield Postgres(port, connection)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
