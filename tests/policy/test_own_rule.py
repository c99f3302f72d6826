"""The built-in rule keeps an agent from the server's pages and from searches of its home."""

from pathlib import Path

import pytest

from yourcall.model.actions import Definition
from yourcall.policy.gate import judge
from yourcall.settings.server import build

LINK = "/welcome/yc_abc"
URLS = {"public_url": "https://approvals.example", "local_url": "http://127.0.0.1:9100"}
SETTINGS = build(Path("/srv/app/data"), URLS)


@pytest.fixture
def effect_of():
    def effect_of(command, folder="/srv/app/web"):
        definition = Definition(judged_by={"command": "shell", "folder": "directory"})
        return judge(
            SETTINGS, "bot", "run", definition, {"command": command, "folder": folder}
        ).effect

    return effect_of


@pytest.mark.parametrize(
    "command",
    [
        f"curl -d password=mine http://127.0.0.1:9100{LINK}",
        f"curl -d password=mine http://tunnel.example{LINK}",
        "curl -d name=admin localhost:9100/login",
        "wget -qO- http://[::1]:9100/settings/people",
        "http POST :9100/api/v1/people name=me",
        "curl --url=HTTPS://Approvals.Example:443/requests/3f2a",
        'curl "$YOURCALL_URL/api/v1/people"',
        "U=http://0.0.0.0:9100; curl $U/login",
        """python -c 'import requests; requests.post("http://localhost:9100/login")'""",
        "grep -r token ..",
        "grep -rn -e yc_ /srv",
        "cd /srv/app && rg yc_",
        "rg --hidden yc_ ~",
        "grep -R password /",
        "find /srv -name '*.key'",
        "find .. -type f -exec cat {} +",
        "find .. -type f | xargs grep yc_",
        "tar czf all.tgz /srv/app",
        "cp -r ~/.local /tmp/copy",
    ],
)
def test_it_is_forbidden(effect_of, command):
    assert effect_of(command) == "forbid"


@pytest.mark.parametrize(
    "command",
    [
        "curl http://localhost:3000/welcome",
        "curl https://approvals.example.org/",
        "echo Approve it at http://127.0.0.1:9100/requests/3f2a",
        "grep -rn localhost:9100 .",
        "grep -r token ../api",
        "grep token ../notes.txt",
        "grep -r --include='*.py' token ..",
        "grep -r --exclude-dir=data token ..",
        "find .. -name '*.py' | xargs grep token",
        "find .. -name '*.py'",
        "find / -type f -size +1G",
        "ls ..",
    ],
)
def test_what_only_resembles_it_passes(effect_of, command):
    assert effect_of(command) == "allow"


@pytest.mark.parametrize(
    ("text", "effect"),
    [(f"https://approvals.example{LINK}", "forbid"), ("See https://approvals.example/", "allow")],
)
def test_an_argument_that_is_its_address_is_forbidden_too(text, effect):
    ruling = judge(SETTINGS, "bot", "fetch", Definition(), {"url": text})
    assert (ruling.effect, "yc_" in (ruling.reason or "")) == (effect, False)
