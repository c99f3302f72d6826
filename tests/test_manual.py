import re

import pytest

from tests.support.manual import ROOT, blocks
from tests.support.processes import Machine, output
from yourcall.testing import answer, approve, modify

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


@pytest.mark.parametrize("source", ["README.md", "README.zh.md", "examples/refund.py"])
def test_the_first_example_runs_as_written(tmp_path, source):
    code = blocks(source)[0] if source.endswith(".md") else (ROOT / source).read_text()
    with Machine(tmp_path) as machine:
        machine.serve()
        agent, person = machine.python("-c", code), machine.person
        person.decide(request := person.next_request(), answer(request["options"][0]))
        person.decide(person.next_request(), approve())
        assert output(agent).endswith("40.0")


def test_the_quickstart_works_as_told(tmp_path):
    [code], [rule] = blocks("docs/quickstart.md"), blocks("docs/quickstart.md", "toml")
    (tmp_path / "home").mkdir()
    (tmp_path / "home/yourcall.toml").write_text(rule)
    with Machine(tmp_path) as machine:
        machine.serve()
        agent = machine.python("-c", code)
        machine.person.decide(machine.person.next_request(), modify(amount=100))
        assert output(agent) == "Paid 100.0 to Acme"
        smaller = code.replace("120", "50").replace("march", "april")
        assert output(machine.python("-c", smaller)) == "Paid 50.0 to Acme"


def test_the_example_of_the_test_kit_passes():
    names = {"__name__": __name__}
    exec(blocks("docs/testing.md")[0], names)
    tests = [test for name, test in names.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()


def test_every_link_within_the_project_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
