"""Installs the project as a user would, outside the checkout, and runs the demo there."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.manual import ROOT
from tests.support.site import Page
from yourcall.client.http import Api
from yourcall.server.identity import SESSION_COOKIE
from yourcall.testing import Person, answer, approve

pytestmark = pytest.mark.timeout(900)
UV = Path(sys.executable).with_name("uv")
EXTRAS = "apprise|lang|mcp|openai|opentelemetry|playwright|psycopg|pydantic_ai|slack|temporalio"
ALL_HELP = """
from yourcall.cli import main
for name in main.list_commands(None):
    main([name, "--help"], standalone_mode=False)
"""


def run(*command, cwd, status=0, **env):
    ran = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert ran.returncode == status, ran.stderr
    return ran.stdout + ran.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files that git has or would take, as they stand, in a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    someone = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    for step in (["init"], ["add", "."], [*someone, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *step, cwd=folder)
    return folder


def install(repository, folder, source):
    if source == "wheel":  # by way of the source archive
        run(UV, "build", "--python", sys.executable, "--out-dir", folder, cwd=repository)
    wanted = next(folder.glob("*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    run(UV, "venv", "--python", sys.executable, "env", cwd=folder)
    pins = ["--constraint", repository / "constraints.txt"]
    run(UV, "pip", "install", "--python", "env/bin/python", *pins, wanted, cwd=folder)
    return next(folder.glob("env/lib/*/site-packages"))


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_from_a_lean_install(repository, tmp_path, source):
    packages, program = install(repository, tmp_path, source), tmp_path / "env/bin/yourcall"
    assert files_in(packages / "yourcall") == files_in(repository / "src/yourcall")
    assert [each.name for each in packages.iterdir() if re.match(EXTRAS, each.name)] == []
    with subprocess.Popen(
        [program, "demo"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if "/welcome/" in line)
            see_it_through(link, demo)
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
    if source == "git":
        return
    run(tmp_path / "env/bin/python", "-c", ALL_HELP, cwd=tmp_path)
    for extra, command, env in [
        ("mcp", ["mcp"], {}),
        ("browser", ["detect", "page.html"], {}),
        ("postgres", ["serve", "--port=0"], {"YOURCALL_DATABASE_URL": "postgresql://127.0.0.1:1"}),
        ("tracing", ["serve", "--port=0"], {"YOURCALL_TRACING": "true"}),
    ]:
        assert f"yourcall[{extra}]" in run(program, *command, cwd=tmp_path, status=1, **env)


def see_it_through(link, demo):
    url = link.partition("/welcome/")[0]
    with httpx2.Client(base_url=url, trust_env=False, verify=False, timeout=60) as browser:
        browser.post(link)
        with Api(url, browser.cookies[SESSION_COOKIE]) as api:
            first = (person := Person(api)).next_request(60)
            for language, word in (("en", "Approve"), ("zh", "批准")):
                page = Page(browser.get(first["url"], headers={"accept-language": language}))
                assert word in page.words
            for path in [*page.values("link", "href"), *page.values("script", "src"), "/"]:
                assert browser.get(path).status_code == 200, path
            person.will(approve(), answer("newest"), approve(), approve())
            assert any("The demo is over" in line for line in demo.stdout)
            assert browser.get(f"/goals/{first['goal_id']}").status_code == 200
            person.leave()
