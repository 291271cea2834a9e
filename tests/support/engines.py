"""Real database servers, with a role that can only read."""

import os
import shutil
import subprocess
import tempfile
import uuid

import psycopg
import pymysql

from support.servers import free_port, program, wait_until


def postgres_roles(postgres, script):
    """Builds a database as its owner, who may also copy it. Returns the URLs of a reader and of that owner."""
    name = f"db_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        admin.execute(
            f"CREATE ROLE {name}_owner LOGIN CREATEDB; CREATE ROLE {name}_reader LOGIN IN ROLE pg_read_all_data"
        )
        admin.execute(f"CREATE DATABASE {name} OWNER {name}_owner")
    with psycopg.connect(postgres.url(name, f"{name}_owner"), autocommit=True) as owner:
        owner.execute(script)
    return postgres.url(name, f"{name}_reader"), postgres.url(name, f"{name}_owner")


class MariadbServer:
    def __enter__(self):
        install, server = (program(name, "/usr/sbin") for name in ("mariadb-install-db", "mariadbd"))
        self._folder, self.port = tempfile.mkdtemp(prefix="rose-maria-"), free_port()
        flags = [
            "--no-defaults",
            f"--datadir={self._folder}",
            "--innodb-log-file-size=4M",
            *["--user=root"] * (os.geteuid() == 0),
        ]
        subprocess.run(
            [install, *flags, "--auth-root-authentication-method=normal", "--skip-test-db"],
            check=True,
            capture_output=True,
        )
        listening = [
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self._folder}/socket",
            "--skip-name-resolve",
        ]
        self.process = subprocess.Popen([server, *flags, *listening], stderr=subprocess.DEVNULL)
        self._root = wait_until(self._connect)
        return self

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
