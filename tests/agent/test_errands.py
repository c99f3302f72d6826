import pytest

from tests.support.built_in_agent import DONE, Script, request_of, run, status, submit
from tests.support.notices import Receiver
from tests.support.schedules import create, runs_of
from tests.support.site import Page, Site
from tests.support.waiting import until
from yourcall import action
from yourcall.agent import routine
from yourcall.agent.work import built_in_agent
from yourcall.client.adapters import attach, current_scope
from yourcall.testing import answer


@pytest.fixture
def database_url():
    """The rules of schedules run on both databases in tests/schedules."""


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "Invoices").mkdir()
    (made / "old.pdf").write_text("old")
    return made


@pytest.fixture
def script(start_worker, folder, tmp_path):
    """Its tools stand in for the browser's. test_weekly_invoices.py has the real ones."""

    @action(name="browser.navigate")
    async def visit(site: str) -> None:
        """Open a site."""

    async def fetch(name: str, content: str) -> None:
        """Download a file."""
        (draft := tmp_path / "draft").write_text(content)
        scope = current_scope("fetch")
        await attach(scope, scope.entry.link.awaiting, draft, name)

    start_worker(built_in_agent(folder, (made := Script()).model, tools=[visit, fetch]))
    return made


def fetch(name, content=None):
    return "fetch", {"name": name, "content": content or name}


def save(name, path):
    return "save_download", {"name": name, "path": path}


def visit(site="https://portal.test"):
    return "visit", {"site": site}


def contents(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


def test_downloads_are_filed_once_and_replace_nothing(script, folder, person):
    script.lines += [
        [fetch("a.pdf"), fetch("copy.pdf", "old"), fetch("b.pdf"), fetch("old.pdf", "newer")],
        [save("a.pdf", "2043/March"), save("copy.pdf", "c.pdf"), save("b.pdf", "old.pdf")],
        [save("a.pdf", "../a.pdf"), save("z.pdf", "."), ("list_files", {})],
        DONE,
    ]
    submit(person)
    [deliverable] = request_of(person, "goal_completed")["deliverables"]
    assert contents(folder) == {
        "old.pdf": "old",
        "2043/March/a.pdf": "a.pdf",
        "old (2).pdf": "newer",
    }
    assert deliverable == {"folder": str(folder), "new_files": "2043/March/a.pdf\nold (2).pdf"}
    assert "there as old.pdf" in script.heard[2] and "a different file" in script.heard[2]
    for said in ("outside the folder", "These were: a.pdf", "2043/\nold.pdf"):
        assert said in script.heard[3]


def test_a_hand_off_lists_only_the_goals_own_changes(script, folder, person, data):
    (folder / "notes.txt").write_text("notes")
    script.lines += [
        run("echo 1 > sums.csv; echo 2 >> notes.txt; exit 1"),
        ("Clarify", {"question": "Archive the old one?"}),
        [("move_file", {"path": "old.pdf", "to": "notes.txt"})],
        [("move_file", {"path": "old.pdf", "to": "archive/"})],
        DONE,
    ]
    goal_id = submit(person)
    asked = request_of(person, "clarification")
    (folder / "a colleague's.txt").write_text("theirs")
    person.decide(asked, answer("Yes"))
    request = request_of(person, "goal_completed")
    assert "nothing was moved" in script.heard[3]
    assert request["deliverables"] == [
        {
            "folder": str(folder),
            "new_files": "archive/old.pdf\nsums.csv",
            "changed_files": "notes.txt",
            "removed_files": "old.pdf",
        }
    ]
    script.lines += [("write_file", {"path": "index.txt", "content": "x"}), DONE]
    person.decide(request, {"decision": "request_changes", "feedback": "Add an index"})
    request = request_of(person, "goal_completed")
    assert "index.txt" in request["deliverables"][0]["new_files"]
    person.decide(request, {"decision": "accept"})
    until(lambda: not [*data.iterdir()])
    assert status(person, goal_id)["goal"]["status"] == "completed"


class Task:
    def __init__(self, person, script):
        self.person, self.script, self.id = person, script, create(person, cron=None)

    def run(self, *lines):
        """The run, once it has ended or wants something."""
        self.script.lines += lines
        self.person.api.post(f"/schedules/{self.id}/runs")
        return self.settled()

    def settled(self):
        def latest():
            found = runs_of(self.person, self.id)[-1]
            return (found["ended_at"] or found["open_requests"]) and found

        return until(latest)

    def accept(self):
        self.person.decide(request_of(self.person, "goal_completed"), {"decision": "accept"})


def test_a_run_is_reviewed_only_if_it_did_not_go_as_before(script, person):
    task = Task(person, script)
    worried = "Done", {"summary": "Done.", "concern": "The total has doubled."}
    for lines, differences in [
        ([[visit(), fetch("1.pdf")], DONE], ["first"]),
        ([[visit(), fetch("2.PDF"), run("ls")], DONE], []),
        ([visit(), DONE], []),
        ([DONE], ["no_site:https://portal.test"]),
        (
            [[visit("https://other.test"), fetch("3.html")], DONE],
            ["file:.html", "site:https://other.test"],
        ),
        ([visit("https://other.test"), DONE], []),
        ([run("echo more >> 1.pdf"), worried], ["concern", "changed"]),
    ]:
        found = task.run(*lines)
        assert (found["differences"], found["open_requests"]) == (differences, bool(differences))
        if "concern" in differences:
            with Site(person) as site:
                text = Page(site.get(f"/requests/{person.inbox()[0]['id']}")).text
            assert "The total has doubled." in text and "files that were already there" in text
        if differences:
            task.accept()
    assert "You saved: 3.html" in script.heard[-2]


def test_an_answer_is_not_asked_for_again_and_a_failure_is_told(script, person):
    task = Task(person, script)
    with Receiver() as receiver:
        receiver.subscribe(person)
        task.run(("Clarify", {"question": "Which account?"}), fetch("1.pdf"), DONE)
        person.decide(person.inbox()[0], answer("The Berlin office"))
        assert task.settled()["outcome"] == "completed"
        assert task.run(("GiveUp", {"reason": "The portal is down."}))["outcome"] == "failed"
        assert task.run(DONE)["outcome"] == "completed"
        first, _ = receiver.wait_for("goal_ended", 2)
        [failed] = receiver.wait_for("scheduled_run_failed")
    assert "The answer: The Berlin office" in script.heard[-1]
    assert first["details"]["files"] == {"added": {"count": 1, "paths": ["1.pdf"]}}
    assert failed["details"]["error"] == "The portal is down."


def test_a_download_that_was_never_filed_is_a_trait_of_its_run():
    def save(name, status):
        return {"name": "agent.save", "arguments": {"name": name}, "current_status": status}

    taken = [save("a.pdf", "failed"), save("b.pdf", "failed"), save("a.pdf", "completed")]
    assert routine._unfiled(taken) == {"b.pdf"}
