"""What people and machines do to a database behind its server's back."""

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
import pytest

import yourcall
from tests.support import databases, programs, shop
from tests.support.ports import free_port, is_listening
from tests.support.postgres import Cluster
from tests.support.processes import Machine, kill, output
from tests.support.waiting import in_background, until
from yourcall import Client, Conflict, Invalid, Unavailable
from yourcall.client.http import Api
from yourcall.settings import paths
from yourcall.store.sqlite_files import require_no_rescue_waiting
from yourcall.testing import Server, approve


@pytest.fixture
def machine(tmp_path):
    shop.paid.clear()
    with Machine(tmp_path) as made:
        made.serve()
        yield made


def health(machine):
    return httpx2.get(f"{machine.url}/healthz", trust_env=False, timeout=60).status_code


def pay(machine):
    """One entry that stays open, so that entering again shows whether it is paid again."""
    with Client(patience=0.2) as client, pytest.raises(BaseException) as raised:  # noqa: SIM117
        with client.goal("Rent", key="rent", wait=0):
            raise TimeoutError(shop.pay(20))
    return raised.value


def approve_the_rent(machine):
    machine.person.decide(pay(machine).request_id, approve())


@pytest.mark.parametrize("name", ["yourcall.db", "yourcall.db-wal"])
def test_once_a_file_is_deleted_nothing_is_acknowledged_and_nothing_is_lost(machine, name):
    approve_the_rent(machine)
    (home := machine.folder / "home").joinpath(name).unlink()
    assert (type(pay(machine)), health(machine), shop.paid) == (Unavailable, 503, [])
    kill(machine.server)
    for rescued in home.glob("yourcall.db.rescued-*"):
        output(machine.python("-m", "yourcall", "restore", rescued))
    machine.serve()
    [request, *_] = machine.person.api.get("/requests")["requests"][::-1]
    assert request["outcome"]["decision"] == "approve"


def test_a_database_that_lost_its_log_in_a_crash_does_not_pay_twice(machine):
    approve_the_rent(machine)
    databases.execute(machine.folder / "home", None, "PRAGMA wal_checkpoint(TRUNCATE)")
    assert str(pay(machine)) == "receipt 20"
    kill(machine.server)
    (machine.folder / "home/yourcall.db-wal").unlink()
    machine.serve()
    asked = machine.person.api.get(f"/requests/{pay(machine).request_id}")
    assert (shop.paid, asked["concerns"][0]["kind"]) == ([20], "restored")


@pytest.mark.parametrize("first", ["serve", "audit verify"])
def test_a_backup_can_be_copied_into_place_after_a_crash(machine, first):
    approve_the_rent(machine)
    output(machine.python("-m", "yourcall", "backup", backup := machine.folder / "backup.db"))
    for number in range(50):
        machine.person.api.post("/goals", title=str(number) * 500, budget={"max_hours": 1})
    kill(machine.server)
    shutil.copy(backup, machine.folder / "home/yourcall.db")
    if first != "serve":
        output(machine.python("-m", "yourcall", *first.split()))
    machine.serve()
    assert [goal["title"] for goal in machine.person.api.get("/goals")["goals"]] == ["Rent"]
    assert machine.person.next_request()["concerns"][0]["kind"] == "restored"
    assert databases.execute(machine.folder / "home", None, "PRAGMA integrity_check") == [("ok",)]


@contextmanager
def frozen(cluster):
    postmaster = psutil.Process(cluster.pid)
    postmaster.suspend()
    everyone = [postmaster, *postmaster.children()]
    try:
        for process in everyone:
            process.suspend()
        yield
    finally:
        for process in everyone:
            process.resume()


def test_a_frozen_postgres_stops_neither_the_health_check_nor_sigterm(tmp_path):
    with Cluster() as cluster, Machine(tmp_path, cluster.new_database()) as machine:
        machine.serve()
        with Api(machine.url, paths.local_agent(tmp_path / "home")["token"]) as agent:
            agent.post("/goals", title="Before")
            with frozen(cluster):
                call = in_background(agent.post, "/goals", title="During")
                assert health(machine) == 503
            assert call.result(60)["status"] == "active"
            until(lambda: health(machine) == 200)
            with frozen(cluster):
                call = in_background(agent.post, "/goals", title="Never")
                assert health(machine) == 503
                machine.server.send_signal(signal.SIGTERM)
                assert machine.server.wait(60) == 0
                assert isinstance(call.exception(60), Unavailable)


@contextmanager
def pooler(cluster, mode):
    name, port = f"pooled_{mode}", free_port()
    databases.execute(None, f"{cluster.url}/postgres", f"CREATE DATABASE {name}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={cluster.port} user=bench\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\n"
        )
        command, user = [programs.find("pgbouncer"), "--quiet", settings], "nobody"
        started = {"env": programs.environment(), "user": user if os.geteuid() == 0 else None}
        with subprocess.Popen(command, **started) as process:
            try:
                until(lambda: is_listening(port))
                yield f"postgresql://bench@127.0.0.1:{port}/{name}"
            finally:
                process.kill()


def test_pgbouncer_works_in_session_mode(cluster):
    with pooler(cluster, "session") as url, Server(database_url=url) as server:
        shop.pay_approved(server, "rent", 20)
        assert shop.try_to_pay(server.client(), "rent", 20) == "receipt 20"


@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_pgbouncer_is_refused_at_the_start_in_any_other(cluster, mode):
    refusal = pytest.raises(Invalid, match="pool_mode = session")
    with pooler(cluster, mode) as url, refusal, Server(database_url=url):
        pass


def test_an_old_sqlite_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(Unavailable, match=r"needs 3\.31 or later"), Server():
        pass


def test_no_statement_needs_a_sqlite_after_the_oldest():
    newer = ("RETURNING id", "DROP COLUMN", "MATERIALIZED", ") STRICT", "iif(", "sqlite_schema")
    for path in (Path(yourcall.__file__).parent / "store").rglob("*"):
        if path.suffix in (".py", ".sql") and "postgres" not in path.name:
            assert not [words for words in newer if words in path.read_text()], path


def test_an_idle_server_saves_a_deleted_file_and_none_starts_empty_beside_it(machine):
    approve_the_rent(machine)
    (home := machine.folder / "home").joinpath("yourcall.db").unlink()
    until(lambda: any(each.stat().st_size for each in home.glob("yourcall.db.rescued-*")))
    with pytest.raises(Conflict, match="yourcall restore"):
        require_no_rescue_waiting(home / "yourcall.db")
