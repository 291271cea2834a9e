"""Real database servers, with a role that can only read."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psycopg
import pymysql
import pytest

from support.servers import free_port, program, wait_until

_MYSQL = Path(os.environ.get("ROSE_TEST_MYSQL", Path(sys.prefix, "tools")))


def postgres_roles(postgres, script):
    """Builds a database as its owner, who may also copy it. Returns the URLs of a reader and of that owner."""
    name = f"db_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        admin.execute(
            f"CREATE ROLE {name}_owner LOGIN CREATEDB; CREATE ROLE {name}_reader LOGIN IN ROLE pg_read_all_data"
        )
        admin.execute(f"CREATE DATABASE {name} OWNER {name}_owner")
    with psycopg.connect(postgres.url(name, f"{name}_owner"), autocommit=True) as owner:
        write_and_count(owner, script)
    return postgres.url(name, f"{name}_reader"), postgres.url(name, f"{name}_owner")


def write_and_count(connection, sql):
    """PostgreSQL may otherwise wait some seconds before it adds a write to its statistics."""
    connection.execute(sql)
    connection.execute("SELECT pg_stat_force_next_flush()")


class MariadbServer:
    def __enter__(self):
        self._folder, self.port = tempfile.mkdtemp(prefix="rose-mysql-"), free_port()
        flags = ["--no-defaults", f"--datadir={self._folder}", *["--user=root"] * (os.geteuid() == 0)]
        install, serve = self._commands(flags)
        subprocess.run(install, check=True, capture_output=True)
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self._folder}/socket"]
        self.process = subprocess.Popen([*serve, *listening], stderr=subprocess.DEVNULL)
        self._root = wait_until(self._connect)
        return self

    def _commands(self, flags):
        install, server = (program(name, "/usr/sbin") for name in ("mariadb-install-db", "mariadbd"))
        flags = [*flags, "--innodb-log-file-size=4M"]
        plain = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        return [install, *flags, *plain], [server, *flags, "--skip-name-resolve"]

    def _connect(self):
        try:
            return pymysql.connect(host="127.0.0.1", port=self.port, user="root", autocommit=True)
        except pymysql.OperationalError:
            return None

    def execute(self, script):
        with self._root.cursor() as cursor:
            for statement in filter(str.strip, script.split(";")):
                cursor.execute(statement)
            return cursor.fetchall()

    def url(self, database, user):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder)


class MysqlServer(MariadbServer):
    """MySQL itself. Debian's `mysqld` is MariaDB, so it is sought where `.ci/run` puts it, or in ROSE_TEST_MYSQL."""

    def _commands(self, flags):
        server = _MYSQL / "bin" / "mysqld"
        if not server.exists():
            pytest.skip("MySQL is not installed")
        light = ["--innodb-redo-log-capacity=8M", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF"]
        command = [server, *flags, *light, "--performance-schema=OFF", "--skip-log-bin"]
        return [*command, "--initialize-insecure"], [*command, "--mysqlx=OFF"]
