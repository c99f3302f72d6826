"""The databases, clusters and cloud projects that settings name. No credential is kept."""

import os
import re

from yourcall.evidence.places import Places, sendable
from yourcall.evidence.texts import text_of, variables

Setting = dict[str, str]

# Tools differ on which of these wins, so each is reported.
_ENV_FILES = (".env", ".env.local", ".env.development", ".env.development.local", "prisma/.env")
_TEST_SETTINGS = """
.env.test .env.testing .env.test.local phpunit.xml phpunit.xml.dist pytest.ini conftest.py
config/database.yml jest.config.js jest.config.ts jest.setup.js jest.setup.ts vitest.config.ts
vitest.config.js vitest.setup.ts
"""
_TEST_FOLDERS = ("tests", "test", "spec", "__tests__", "e2e", "src")
_SCHEMES = (
    "postgres",
    "mysql",
    "maria",
    "mongodb",
    "redis",
    "mssql",
    "sqlserver",
    "libsql",
    "jdbc:",
)
_DATABASE_URLS = ("DATABASE_URL", "DATABASE_URI", "SUPABASE_URL", "DB_URL")
_HOSTS = {
    "PGHOST": "PGDATABASE",
    "DB_HOST": "DB_DATABASE DB_NAME",
    "DATABASE_HOST": "DATABASE_NAME",
}
_HOSTS |= {"POSTGRES_HOST": "POSTGRES_DB", "MYSQL_HOST": "MYSQL_DATABASE"}
_ABOUT_DATABASES = (
    r"drop|truncate|delete|destroy|flush|database|migrate|sqlite|:memory:|db_|container|mock|force"
)
_MAX_TEST_FILES = 400
_MAX_TEST_LINES = 150
_MAX_SETTINGS = 20


def databases(places: Places, key: str) -> dict[str, list[Setting]]:
    """`key` is a folder, or a file of variables that the command loads."""
    path = places.absolute(key) or places.directory
    files = [path]
    if not os.path.isfile(path):
        folders = dict.fromkeys(
            [path, places.project] if path.startswith(places.project) else [path]
        )
        files = [os.path.join(folder, name) for folder in folders for name in _ENV_FILES]
    found = _databases_in(dict(os.environ), "")
    for file in files:
        found += _databases_in(variables(text_of(file)), places.shown(file))
    return {"settings": found[:_MAX_SETTINGS]}


def platforms(places: Places, key: str) -> dict[str, list[Setting]]:
    folder = places.absolute(key) or places.directory
    clusters = os.environ.get("KUBECONFIG") or os.path.join(places.home, ".kube", "config")
    gcloud = os.path.join(places.home, ".config", "gcloud")
    active = text_of(os.path.join(gcloud, "active_config")).strip() or "default"
    found = [
        {"name": tool, "value": sendable(os.environ[name][:200]), "origin": name}
        for tool, name in (("terraform", "TF_WORKSPACE"), ("aws", "AWS_PROFILE"))
        if os.environ.get(name)
    ]
    for tool, file, pattern in (
        *(
            ("kubectl", each, r"""(?m)^current-context: *["']?([^\s"']+)""")
            for each in clusters.split(os.pathsep)
        ),
        ("terraform", f"{folder}/.terraform/environment", r"(\S+)"),
        ("gcloud", f"{gcloud}/configurations/config_{active}", r"(?m)^project *= *(\S+)"),
        ("firebase", f"{folder}/.firebaserc", r'"default" *: *"([^"]+)'),
        ("vercel", f"{folder}/.vercel/project.json", r'"projectName" *: *"([^"]+)'),
        ("vercel", f"{folder}/.vercel/project.json", r'"projectId" *: *"([^"]+)'),
        ("netlify", f"{folder}/.netlify/state.json", r'"siteId" *: *"([^"]+)'),
        ("supabase", f"{folder}/supabase/.temp/project-ref", r"(\S+)"),
    ):
        is_known = any(each["name"] == tool for each in found)
        if not is_known and (text := text_of(file)) and (named := re.search(pattern, text)):
            found.append({"name": tool, "value": named[1][:200], "origin": places.shown(file)})
    return {"settings": found}


def tests(places: Places, key: str) -> dict[str, str]:
    """The lines about databases in the tests at a path, and in the settings for tests."""
    path = places.absolute(key.partition("::")[0])
    if path is None or not os.path.exists(path) or not databases(places, ".")["settings"]:
        return {}
    from yourcall.model.secret_patterns import hide

    files = [os.path.join(places.directory, name) for name in _TEST_SETTINGS.split()]
    files += _test_files(places, path, key)
    about = re.compile(_ABOUT_DATABASES)
    lines: dict[str, None] = {}
    for file in places.in_time(iter(files[:_MAX_TEST_FILES]), key):
        text = text_of(file)
        if os.path.basename(file).startswith(".env"):
            text = "\n".join(
                f"test database {each['value']}" for each in _databases_in(variables(text), "")
            )
        for line in re.sub(r"(?s)<!--.{0,2000}?-->", "", text).splitlines():
            if about.search(line.lower()) and not line.lstrip().startswith(("#", "//")):
                lines[line.strip()[:200]] = None
    telling = sorted(lines, key=lambda line: "mock" in line or "delete" in line)
    return {"state": "text", "text": hide("\n".join(telling[:_MAX_TEST_LINES]))}


def _test_files(places: Places, path: str, key: str) -> list[str]:
    if os.path.isfile(path):
        shared = ("conftest.py", "setup.ts", "setup.js", "../TestCase.php", "../Pest.php")
        return [path, *(os.path.join(os.path.dirname(path), name) for name in shared)]
    is_whole = path in (places.directory, places.project)
    found = []
    for top in [os.path.join(path, name) for name in _TEST_FOLDERS] if is_whole else [path]:
        walked = (
            os.path.join(folder, name)
            for folder, folders, names in os.walk(top)
            if "node_modules" not in folder and "__pycache__" not in folder
            for name in names
        )
        for file in places.in_time(walked, key):
            if re.search("test|spec", file[len(places.project) :].lower()):
                found.append(file)
    return sorted(found, key=lambda file: file.count(os.sep))


def _databases_in(values: dict[str, str], origin: str) -> list[Setting]:
    found = []
    for name, value in values.items():
        if name in _HOSTS and value:
            database = next(filter(None, map(values.get, _HOSTS[name].split())), "")
            value = f"{value}/{database}".rstrip("/")
        elif name.endswith(_DATABASE_URLS) or (value.startswith(_SCHEMES) and "://" in value):
            value = re.sub(r"(?<=://).*@", "", value[:2000])
            value = re.split(r"[?;\s]", value)[0] if ":" in value.partition("=")[0] else ""
        else:
            continue
        if value:
            found.append({"name": sendable(name), "value": sendable(value[:200]), "origin": origin})
    return found
