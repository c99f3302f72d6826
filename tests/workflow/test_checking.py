import json

import pytest
from click.testing import CliRunner

from tests.support.graphs import graph, node
from tests.support.manual import ROOT
from yourcall import Invalid, TooLarge
from yourcall.cli import main, yaml_files
from yourcall.workflow import votes
from yourcall.workflow.plan import Plan

COUNCIL = (ROOT / "examples/workflows/council.yaml").read_text("utf-8")


def step(*next_ids, **more):
    return node("agent", *next_ids, **{"prompt": "Write"} | more)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (graph("a", a=node("agnet", "end")), "nodes.a.type: .*Did you mean 'agent'"),
        (graph("a", a=step("ned")), r"nodes.a.next_ids\[0\]: there is no node 'ned'"),
        (graph("end", a=step("end")), "nodes.a: nothing leads here"),
        (graph("a", a=step("b"), b=step("a", "end")), r"nodes.\w.next_ids: .* cycle"),
        (graph("a", a=step("l"), l=node("loop", "end", "a")), "cycle that nothing ends"),
        (graph("l", l=node("loop", "a", "end"), a=step("end")), "never leads back"),
        (
            graph(
                "l r",
                r=node("human_review", on_reject="a"),
                a=step("l"),
                l=node("loop", "a", "end"),
            ),
            "would never stop",
        ),
        (graph("l", l=node("loop", "end")), "nodes.l.next_ids: a `loop` has at least 2"),
        (graph("r", r=node("human_review", "end", allow_skp=True)), "allow_skp: .*'allow_skip'"),
        (graph("r", r=node("human_review", "end", on_reject="x")), "r.properties.on_reject"),
        (graph("r", r=node("human_review", "end", allow_skip="no")), "allow_skip: Expected `bool`"),
        (graph("v", v=node("vote", "end", threshold=67)), "v.properties.threshold"),
        (graph("a", a=step("end", prompt="{{ inptu.x }}")), "a.properties.prompt: .*'input'"),
        (graph("a", a=node("agent", "end")), "nodes.a.properties: .*missing .*`prompt`"),
        (graph("a", a=step("start", "end")), "back to the start"),
        (graph("a", a=step("end") | {"node_id": "b"}), "nodes.a.node_id"),
        (graph("end") | {"start_node_id": "end"}, "the one node of type `start`"),
    ],
)
def test_a_bad_graph_is_refused_with_the_place(bad, message):
    with pytest.raises(Invalid, match=message):
        Plan(bad)


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(TooLarge, match="limit is 1000"):
        Plan(graph("n0", **{f"n{at}": step("end") for at in range(999)}))


def check(tmp_path, content, name="graph.yaml"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return CliRunner().invoke(main, ["workflow", "check", str(tmp_path / name)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding):
    as_json = json.dumps(yaml_files.parse(COUNCIL.encode())[0], indent="\t")
    for name, text in {
        "a.yml": COUNCIL.replace(": vote", ": Vote").replace("0.67", "'0.67'"),
        "a.JSON": as_json,
    }.items():
        result = check(tmp_path, text.replace("\n", "\r\n").encode(encoding), name)
        assert result.output == "Council: 9 steps, ready to run\n"


def test_check_names_the_line(tmp_path):
    line = COUNCIL.splitlines().index("      threshold: 0.67") + 1
    result = check(tmp_path, COUNCIL.replace("threshold", "treshold"))
    assert result.exit_code == 1
    assert f"graph.yaml:{line}: nodes.panel.properties.treshold" in result.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2: 'a' is given twice"),
        ("a: {{ input }}", "put a template in quotes"),
        ("a: &a [*a]", "nests deeper"),
        ("a: [", "not valid YAML"),
        ("", "A graph is an object"),
        (b"name: \xe9t\xe9", "not valid YAML"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, text, message):
    assert message in check(tmp_path, text).output


def test_yaml_keeps_what_only_looks_like_another_type():
    text = b"no: [no, on, 010, 1:30, 2027-01-02, '1', 1, 0.5, True, ~]"
    kept = ["no", "on", "010", "1:30", "2027-01-02", "1", 1, 0.5, True, None]
    assert yaml_files.parse(text)[0] == {"no": kept}


@pytest.mark.parametrize(
    ("outputs", "threshold", "passed"),
    [
        ([], None, False),
        (["abstain", None, "Perhaps"], 0.1, False),
        ([True, False], None, False),
        ([True, False], 0.5, True),
        (["**Yes**, it is", {"vote": "YES"}, "No. Too dear"], 0.67, True),
        (["赞成：可以", "No objections"], 1, True),
        (["Yesterday it was fine"], None, False),
        ([True] * 999 + [False], 1, False),
    ],
)
def test_counting_votes(outputs, threshold, passed):
    ballots = [votes.ballot("someone", output) for output in outputs]
    assert votes.tally(ballots, threshold)["passed"] is passed
