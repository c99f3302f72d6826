"""Each kind of file that people write reads the same however their editor has saved it."""

import msgspec
import pytest

from tests.support.manual import ROOT
from yourcall import Invalid
from yourcall.cli.documents import read_document
from yourcall.cli.workflow import _graph_in
from yourcall.settings import server as settings
from yourcall.vault import csv_import

SETTINGS = """log_level = "info"
backup_people = ["安"]
[[policy.rules]]
action = "refund"
when = "amount > 100"
effect = "ask"
"""
LOGINS = 'name,url,username,password\n银行,bank.example,ann,"0,42"\nMail,mail.example,bob,007\n'


def graph(path):
    with _graph_in(path) as (_, plan):
        return repr(plan.graph)


FILES = {
    "yourcall.toml": (SETTINGS, lambda path: msgspec.structs.astuple(settings.load(path.parent))),
    "goal.yaml": ("title: 搬家\nbudget:\n  max_hours: 2\n", lambda path: read_document(str(path))),
    "goal.json": ('{\n"title": "搬家"\n}\n', lambda path: read_document(str(path))),
    "council.yaml": ((ROOT / "examples/workflows/council.yaml").read_text("utf-8"), graph),
    "logins.csv": (LOGINS, lambda path: csv_import.read(path.read_bytes())),
}


def read(folder, name, text, encoding="utf-8"):
    (path := folder / name).write_bytes(text.encode(encoding))
    return FILES[name][1](path)


@pytest.mark.parametrize("name", FILES)
def test_a_bom_line_ends_and_blank_lines_change_nothing(tmp_path, name):
    clean = read(tmp_path, name, text := FILES[name][0])
    for saved in ("\ufeff" + text, text.replace("\n", "\r\n"), f"\n{text}\n\n", text.rstrip()):
        assert read(tmp_path, name, saved) == clean


@pytest.mark.parametrize("name", ["yourcall.toml", "goal.yaml", "goal.json", "logins.csv"])
def test_another_encoding_is_refused_and_not_misread(tmp_path, name):
    with pytest.raises(Invalid, match=r"(?i)utf-8|#x"):
        read(tmp_path, name, FILES[name][0], "gbk")


def test_a_log_level_may_be_in_capitals(monkeypatch):
    monkeypatch.setenv("YOURCALL_LOG_LEVEL", "INFO")
    assert settings.load().log_level == "info"


def test_a_space_after_each_comma_is_not_part_of_a_password():
    for header, password in [("url, username, password", "007"), ("url,username,password", " 007")]:
        [login] = csv_import.read(f"{header}\nmail.example, bob, 007\n".encode()).logins
        assert login.password == password
