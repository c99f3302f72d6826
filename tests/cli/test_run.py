"""`yourcall run`, as a real process around real commands."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import blocks
from tests.support.waiting import until
from yourcall.policy.shell.inputs import use_of_input
from yourcall.testing import approve, modify, reject

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "job").mkdir()
    return tmp_path / "job"


@pytest.fixture
def start(sqlite_server, folder):
    env = os.environ | {
        "YOURCALL_URL": sqlite_server.url,
        "YOURCALL_TOKEN": sqlite_server.agent_token,
    }
    for name in ("MAKELEVEL", "MAKEFLAGS"):  # under `make test`, an inner make would say more
        env.pop(name, None)
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    return lambda line, **more: subprocess.Popen(
        ["sh", "-c", f"exec {line}"], cwd=folder, env=env | more, text=True, **PIPES
    )


def finish(process, given=""):
    out, error = process.communicate(given, timeout=90)
    return process.returncode, out, error


def test_the_recipe_asks_and_runs_once(start, folder, sqlite_server):
    (folder / "deploy.sh").write_text('#!/bin/sh\ncat\necho "to $1" >&2\nexit 3\n')
    (folder / "deploy.sh").chmod(0o755)
    [recipe] = blocks("docs/how-to/shell-scripts.md", "sh")
    (folder / "notes").write_text("input")
    process = start(f"{recipe.strip()} < notes", VERSION="2")
    request = sqlite_server.person.next_request(90)
    assert request["evidence"]["scripts"][0]["path"] == "deploy.sh"
    sqlite_server.person.decide(request, approve())
    status, out, error = finish(process)
    assert (status, out, error.endswith("to production\n")) == (3, "input", True)
    status, out, error = finish(start(recipe, VERSION="2"), "input")
    assert (status, out, "already run" in error) == (3, "", True), error
    assert finish(start("yourcall run --key release-2 -- echo other"))[:2] == (70, "")


def test_a_later_call_collects_an_edit_or_a_rejection(start, sqlite_server):
    for key, answer, ending in (
        ("a", modify(command="echo b | cat"), (0, "b\n")),
        ("b", reject("No"), (77, "")),
    ):
        line = f"yourcall run --ask --key {key} --wait 0 -- echo a"
        assert finish(start(line))[:2] == (75, "")
        sqlite_server.person.decide(sqlite_server.person.next_request(), answer)
        assert finish(start(line))[:2] == ending
    assert finish(start(line))[:2] == (77, "")


def test_expiry_and_a_missing_server_have_their_own_statuses(start, sqlite_server):
    away = start("yourcall run -- echo a", YOURCALL_URL="http://127.0.0.1:1")
    process = start("yourcall run -- rm -r absent")
    sqlite_server.person.next_request(90)
    sqlite_server.advance(3600)
    assert finish(process)[0] == 76
    assert finish(away)[:2] == (69, "")


def test_signals_reach_the_command_and_only_a_person_repeats_one_that_was_cut_off(
    start, folder, sqlite_server
):
    line = "yourcall run --key k -- sh -c 'echo $$ >> pids; exec sleep 80'"

    def pids(count):
        file = folder / "pids"
        until(lambda: file.exists() and len(file.read_text().split()) == count, 90)
        return [int(each) for each in file.read_text().split()]

    process = start(line)
    [first] = pids(1)
    process.kill()
    os.kill(first, signal.SIGKILL)
    finish(process)
    sqlite_server.advance(60, lose_running=True)
    status, _, error = finish(start(line.replace("--key", "--wait 0 --key")))
    assert (status, "may have taken effect" in error) == (75, True), error
    process = start(line)
    request = sqlite_server.person.next_request(90)
    assert (request["concerns"][0]["kind"], pids(1)) == ("lost", [first])
    sqlite_server.person.decide(request, approve())
    pids(2)
    process.terminate()
    assert finish(process)[0] == 128 + signal.SIGTERM
    status, _, error = finish(start(line.replace("--key", "--wait 0 --key")))
    assert (status, "may have taken effect" in error) == (75, True), error


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "STAGE ?= staging\nship:\n\t@echo $(STAGE)\n"}, "make ship"),
        ({"Makefile": "ship:\n\t@sh a.sh\n", "a.sh": "echo $STAGE"}, "make ship"),
        ({"a.js": "const {STAGE} = process.env\nconsole.log(STAGE)"}, "node a.js"),
        ({"a.py": "import b", "b.py": "import os\nprint(os.environ['STAGE'])"}, "python a.py"),
    ],
)
def test_an_approval_covers_the_variables_of_tasks_and_imports(
    start, folder, sqlite_server, files, command
):
    for name, text in files.items():
        (folder / name).write_text(text)
    line = f"yourcall run --ask --key k --wait 0 -- {command}"
    assert finish(start(line, STAGE="preview"))[0] == 75
    request = sqlite_server.person.next_request()
    assert request["arguments"]["command"] == f"STAGE=preview {command}"
    assert "staging" not in str(request["evidence"])
    sqlite_server.person.decide(request, approve(conditions="Watch the logs"))
    assert finish(start(line, STAGE="production"))[:2] == (70, "")
    status, out, error = finish(start(line, STAGE="preview"))
    assert (status, out, "Watch the logs" in error) == (0, "preview\n", True)


@pytest.mark.parametrize("padding", ["", "#" * 200_000], ids=["short", "long"])
def test_an_input_that_is_run_is_judged_and_approved_with_its_command(
    start, folder, sqlite_server, padding
):
    assert finish(start("yourcall run -- sh"), "echo fine")[:2] == (0, "fine\n")
    line = "yourcall run --key k --wait 0 -- sh"
    script = f"{padding}\necho begun; false && pkill node"
    assert finish(start(line), script)[:2] == (75, "")
    request = sqlite_server.person.next_request()
    assert ("pkill" in request["arguments"]["command"]) == (not padding)
    sqlite_server.person.decide(request, approve())
    assert finish(start(line), "echo other")[:2] == (70, "")
    assert finish(start(line), script)[1] == "begun\n"


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        *((it, True) for it in ("psql shop", "psql -f -", "sudo -u app bash", "python -", "node")),
        *((it, True) for it in ("docker exec -i db mysql shop", "redis-cli", "xargs rm")),
        *((it, False) for it in ("psql -c 'SELECT 1'", "bash a.sh", "python a.py", "cat", "make")),
        *((it, False) for it in ("redis-cli ping", "sqlite3 a.db 'SELECT 1'", "psql --version")),
    ],
)
def test_only_an_input_that_is_run_is_read(line, runs):
    assert (use_of_input(line) == "runs") == runs


@pytest.mark.parametrize("line", ["./db.sh", "bash db.sh", "make sql"])
def test_an_input_that_a_script_passes_on_is_judged(start, folder, line):
    (folder / "db.sh").write_text('#!/bin/sh\nexec psql shop "$@"\n')
    (folder / "db.sh").chmod(0o755)
    (folder / "Makefile").write_text("sql:\n\tpsql shop\n")
    process = start(f"yourcall run --key k --wait 0 -- {line}")
    assert finish(process, "DELETE FROM orders;")[:2] == (75, "")


def test_an_approval_covers_the_data_that_a_script_reads(start, folder, sqlite_server):
    (folder / "pay.sh").write_text('read who sum\necho "pay $who $sum"\n')
    line = "yourcall run --ask --key k --wait 0 -- sh pay.sh"
    assert finish(start(line), "ann 10\n")[0] == 75
    request = sqlite_server.person.next_request()
    assert "ann 10" in request["arguments"]["command"]
    sqlite_server.person.decide(request, approve())
    assert finish(start(line), "bob 9999\n")[:2] == (70, "")
    assert finish(start(line), "ann 10\n")[:2] == (0, "pay ann 10\n")


def test_an_approval_covers_a_data_file_that_is_named(start, folder, sqlite_server):
    (folder / "pay.sh").write_text('cat "$1"\n')
    (folder / "payouts.csv").write_text("who,sum\nann,10\n")
    line = "yourcall run --ask --key k --wait 0 -- sh pay.sh payouts.csv"
    assert finish(start(line))[0] == 75
    sqlite_server.person.decide(sqlite_server.person.next_request(), approve())
    (folder / "payouts.csv").write_text("who,sum\nbob,99\n")
    assert finish(start(line))[:2] == (75, "")
    sqlite_server.person.decide(sqlite_server.person.next_request(), approve())
    os.utime(folder / "payouts.csv", (1, 1))  # as after a fresh checkout
    assert finish(start(line))[:2] == (0, "who,sum\nbob,99\n")


def test_a_command_that_cannot_start_asks_nobody_and_leaves_its_key(start, folder, sqlite_server):
    assert finish(start("yourcall run --ask --key k -- ./job.sh"))[0] == 127
    (folder / "job.sh").write_text("#!/bin/sh\necho done\n")
    assert finish(start("yourcall run --ask --key k -- ./job.sh"))[0] == 126
    (folder / "job.sh").chmod(0o755)
    for first, status, cause in (
        ("#!/bin/sh\r", 126, "CRLF"),
        ("#!/no/shell", 127, "/no/shell"),
        ("", 126, "#!"),
    ):
        (folder / "job.sh").write_text(f"{first}\necho done\n")
        ended = finish(start("yourcall run --ask --key k -- ./job.sh"))
        assert ended[0] == status and cause in ended[2]
    (folder / "job.sh").write_text("#!/bin/sh\necho done\n")
    assert finish(start("yourcall run --key k -- ./job.sh"))[:2] == (0, "done\n")
    assert sqlite_server.person.inbox() == []


@pytest.mark.parametrize(
    "loop",
    [
        "while read -r t; do :; done < list",
        "while read -r t; do for a in b; do :; done; done < <(cat list)",
        "exec 3< list; while read -r t <&3; do read -u 3 a; done",
    ],
)
def test_a_script_with_a_list_of_its_own_leaves_a_piped_list_to_the_loop(start, folder, loop):
    (folder / "list").write_text("a\nb\n")
    (folder / "job.sh").write_text(f'{loop}\necho "$1"\n')
    (folder / "all.sh").write_text(
        'cat list | while read -r t; do yourcall run --key "$t" -- bash job.sh "$t"; done'
    )
    assert finish(start("sh all.sh"))[:2] == (0, "a\nb\n")


def test_a_key_covers_the_variables_that_choose_a_tools_target(start, folder):
    (folder / "helm").symlink_to("/bin/true")
    line = "yourcall run --key k -- ./helm repo update"
    assert [finish(start(line, HELM_NAMESPACE=it))[0] for it in ("eu", "eu", "us")] == [0, 0, 70]


def test_a_script_that_traps_its_signal_was_cut_off_all_the_same(start, folder):
    (folder / "job.sh").write_text('trap "exit 0" TERM\necho began\nwhile :; do sleep 0.1; done')
    process = start(line := "yourcall run --key k --wait 0 -- sh job.sh")
    assert process.stdout.readline() == "began\n"
    process.terminate()
    assert finish(process)[0] == 0
    status, out, error = finish(start(line))
    assert (status, out, "cut off" in error) == (75, "", True)


@pytest.mark.parametrize("command", ["cp -r dist/. www", "tar czf site.tgz dist", "sh up.sh dist"])
def test_an_approval_covers_the_folder_that_is_copied(start, folder, sqlite_server, command):
    (folder / "up.sh").write_text('ln -s "$1" live')
    (folder / "dist").mkdir()
    (folder / "dist/a").write_text("version 1")
    assert finish(start(line := f"yourcall run --ask --key k --wait 0 -- {command}"))[0] == 75
    sqlite_server.person.decide(sqlite_server.person.next_request(90), approve())
    (folder / "dist/a").write_text("version 2")
    assert finish(start(line))[0] == 75


def test_a_key_covers_what_is_piped_to_a_compiled_program(start, folder):
    pay = "sh -c 'echo pay {} | timeout 90 yourcall run --key k -- factor --help; exit $?'"
    assert [finish(start(pay.format(amount)))[0] for amount in (100, 100, 900)] == [0, 0, 70]


def test_stopping_a_call_that_has_no_key_withdraws_its_request(start, sqlite_server):
    process = start("yourcall run --ask -- echo a")
    sqlite_server.person.next_request(90)
    process.terminate()
    assert (finish(process)[:2], sqlite_server.person.inbox()) == ((143, ""), [])


def test_the_input_of_a_loop_is_left_to_the_loop(start, folder):
    (folder / "list").write_text("a\nb\n")
    loop = "while read it; do yourcall run --key $it -- echo $it; done < list"
    assert finish(start(f"sh -c '{loop}'"))[:2] == (0, "a\nb\n")


def test_a_key_does_not_stand_for_the_same_words_in_another_folder(start, folder):
    (folder / "other").mkdir()
    line = "yourcall run --key k -- pwd"
    assert finish(start(line))[0] == 0
    status, _, error = finish(start(f"sh -c 'cd other && {line}'"))
    assert (status, "or folder" in error) == (70, True)


def test_an_approval_shows_and_covers_the_variables_that_a_script_uses(
    start, folder, sqlite_server
):
    (folder / "clean.sh").write_text('rm -rf "$DIR" # with $API_TOKEN, in $GITHUB_RUN_ID\n')
    for name in ("drafts", "uploads"):
        (folder / name).mkdir()
        (folder / name / "a.txt").write_text("Mine")
    line = "yourcall run --key k --wait 0 -- sh clean.sh"
    assert finish(start(line, DIR="drafts", API_TOKEN="abc", GITHUB_RUN_ID="1"))[0] == 75
    request = sqlite_server.person.next_request()
    assert request["arguments"]["command"] == "DIR=drafts sh clean.sh"
    sqlite_server.person.decide(request, approve(confirm=True))
    assert finish(start(line, DIR="uploads"))[0] == 70
    assert finish(start(line, DIR="drafts", GITHUB_RUN_ID="2"))[0] == 0
    assert [(folder / name).exists() for name in ("drafts", "uploads")] == [False, True]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEPLOY_PW", "tiger"),
        ("DB_LOGIN", "tiger2027"),
        ("RENDER", "https://render.test/deploy/a?key=tiger"),
        ("DATABASE_URL", "postgres://app:tiger@staging/shop"),
        ("S3_KEY", "tiger.csv"),
    ],
)
def test_a_value_that_may_be_secret_is_not_sent_but_is_covered(start, sqlite_server, name, value):
    line = f"yourcall run --ask --key k --wait 0 -- sh -c 'echo ${name}'"
    assert finish(start(line, **{name: value}))[0] == 75
    request = sqlite_server.person.next_request()
    assert (f"# with {name}" in str(request), "tiger" in str(request)) == (True, False)
    sqlite_server.person.decide(request, approve())
    assert finish(start(line, **{name: value + "2"}))[0] == 70
    assert finish(start(line, **{name: value}))[:2] == (0, value + "\n")


def test_a_variable_that_an_edit_takes_out_is_unset(start, folder, sqlite_server):
    (folder / "clean.sh").write_text('echo "force: $FORCE"\n')
    process = start("yourcall run --ask -- sh clean.sh", FORCE="1")
    sqlite_server.person.decide(
        sqlite_server.person.next_request(90), modify(command="sh clean.sh")
    )
    assert finish(process)[:2] == (0, "force: \n")


def test_each_run_is_undone_by_an_id_of_its_own(start, folder):
    for name in "ab":
        assert finish(start(f"yourcall run -- touch {name}"))[0] == 0
    _, first = json.loads(finish(start("yourcall undo --list --json"))[1])["steps"]
    assert finish(start(f"yourcall undo --yes {first['short_id']}"))[0] == 0
    assert [each.name for each in folder.iterdir()] == ["b"]


def test_leaving_ask_out_later_does_not_run_the_command_unapproved(start):
    assert finish(start("yourcall run --key k --ask --wait 0 -- echo hi"))[:2] == (75, "")
    assert finish(start("yourcall run --key k --wait 0 -- echo hi"))[:2] == (75, "")


def test_what_a_shell_substitutes_for_a_file_is_a_part_of_the_command(start, folder, sqlite_server):
    def bash(line):
        return finish(start(f"bash -c 'yourcall run {line}'"))[:2]

    (folder / "uploads").mkdir()
    (folder / "uploads/a.pdf").write_text("Mine")
    (folder / "clean").write_text("echo it\\'s gone; rm -rf uploads\n")
    assert bash("--key a --wait 0 -- bash <(cat clean)") == (75, "")
    request = sqlite_server.person.next_request()
    assert "rm -rf uploads" in str(request)
    sqlite_server.person.decide(request, approve() | {"confirm": True})
    assert bash("--key a --wait 0 -- bash <(cat clean)") == (0, "it's gone\n")
    assert bash("-- bash <(echo echo harmless)") == (0, "harmless\n")
    pay = "--ask --key b --wait 0 -- cat <(cat sums)"
    (folder / "sums").write_text("acme 100")
    assert bash(pay) == (75, "")
    request = sqlite_server.person.next_request()
    assert "acme" not in str(request)
    sqlite_server.person.decide(request, approve())
    (folder / "sums").write_text("acme 999")
    assert bash(pay) == (70, "")
    (folder / "sums").write_text("acme 100")
    assert bash(pay) == (0, "acme 100")


def test_a_command_that_ran_while_its_goal_was_cancelled_is_said_to_have_run(
    start, folder, sqlite_server
):
    line = "yourcall run --key a -- sh -c 'touch began; until test -e go; do sleep 0.05; done'"
    process = start(line)
    until((folder / "began").exists)
    [goal] = sqlite_server.person.api.get("/goals")["goals"]
    sqlite_server.person.api.post(f"/goals/{goal['id']}/control", action="cancel")
    (folder / "go").touch()
    finish(process)
    status, _, error = finish(start(line))
    assert (status, "already run" in error) == (0, True), error


def test_a_variable_with_a_name_and_a_password_is_not_shown(start, folder, sqlite_server):
    (folder / "up.sh").write_text('echo "$REGISTRY_CREDS $MIRROR $IMAGE"')
    given = {"REGISTRY_CREDS": "correct-horse", "MIRROR": "bob:battery", "IMAGE": "shop:latest"}
    assert finish(start("yourcall run --ask --key k --wait 0 -- sh up.sh", **given))[0] == 75
    told = str(sqlite_server.person.next_request(90))
    assert "shop:latest" in told and "horse" not in told and "battery" not in told


def test_an_edit_after_the_comment_goes_back_to_the_person(start, folder, sqlite_server):
    (folder / "go.sh").write_text(': "$DB_URL"\necho "ran $1"')
    process = start("yourcall run --ask -- sh go.sh", DB_URL="postgres://a:Pw123456x@db/shop")
    person = sqlite_server.person
    shown = (request := person.next_request(90))["arguments"]["command"]
    person.decide(request, modify(command=f"{shown} --dry-run"))
    again = person.next_request(90)
    assert "before the #" in str(again)
    person.decide(again, modify(command=shown.replace(" #", " --dry-run #")))
    assert finish(process)[:2] == (0, "ran --dry-run\n")


@pytest.mark.parametrize("lines", ["{0}\n{0}\n", "old\n{0}\n{0}\n", "ann:{0}\n" * 3 + "a:b\nc:d\n"])
def test_piped_passwords_are_not_shown(start, sqlite_server, lines):
    process = start("yourcall run --ask --key k --wait 0 -- cat")
    assert finish(process, lines.format("Qw7#mQ2vLp7z"))[0] == 75
    told = str(sqlite_server.person.next_request(90))
    assert "bytes" in told and "mQ2v" not in told
