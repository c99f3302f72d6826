"""What each type of node does. One that needs a worker or a person returns None."""

from typing import Any

from yourcall.ledger.jobs import scheduling
from yourcall.ledger.workflows import reviews
from yourcall.ledger.workflows.visits import Ending, Visit
from yourcall.model.jobs import ACTION_PREFIX, AGENT_STEP, VOTE_STEP
from yourcall.model.values import Json, check_limits, derived_id, encode
from yourcall.workflow import graph, votes
from yourcall.workflow.fields import as_text


def begin(visit: Visit) -> Ending | None:
    match properties := visit.node.properties:
        case graph.Start():
            visit.record()
            return Ending(is_new_work=True)
        case graph.End():
            output = _within_limits(output=visit.fill(properties.output))["output"]
            visit.record()
            return Ending(output)
        case graph.Parallel():
            visit.record(branches=len(visit.edges))
            return Ending()
        case graph.Loop():
            return _loop(visit, properties)
        case graph.Vote(voters=[]):
            return _count(visit, properties)
        case graph.Vote():
            _poll(visit, properties)
        case graph.Agent():
            _write(visit, properties)
        case graph.Act():
            name = ACTION_PREFIX + properties.action
            arguments = visit.fill(properties.arguments)
            _hand_to_worker(visit, name, arguments, properties.retries)
        case graph.Review():
            reviews.ask(visit, properties)
    return None


def worker_ending(visit: Visit, result: Any) -> Ending:
    if isinstance(properties := visit.node.properties, graph.Vote):
        cast = [each for each in result if isinstance(each, dict)] if type(result) is list else []
        ballots = [votes.ballot(as_text(each.get("voter")), each) for each in cast]
        return _branch(visit, votes.tally(ballots, properties.threshold))
    return Ending(result, is_new_work=True)


def _loop(visit: Visit, loop: graph.Loop) -> Ending:
    """It may stand after its body, which has then run once already, or before it."""
    done = visit.step.rounds + visit.edges[0].is_back
    again = done < loop.max_rounds
    visit.tx.update(visit.step, rounds=visit.step.rounds + 1 if again else 0)
    visit.record(output := {"rounds": done, "repeats": again})
    return Ending(output, [0 if again else 1])


def _count(visit: Visit, vote: graph.Vote) -> Ending:
    voters = [visit.plan.graph.nodes[node_id] for node_id in visit.step.carries]
    ballots = [votes.ballot(each.name or each.id, visit.output_of(each.id)) for each in voters]
    result = votes.tally(ballots, vote.threshold)
    visit.record({name: result[name] for name in ("passed", "yes", "no", "abstain")})
    # Pass on what was voted on, which is what the voters were given.
    shown = (node_id for source in visit.sources for node_id in source.given)
    visit.tx.update(visit.step, carries=[*dict.fromkeys(shown)])
    return _branch(visit, result)


def _branch(visit: Visit, result: Json) -> Ending:
    visit.tx.update(visit.step, vote_id=visit.node.id)
    if result["passed"]:
        return Ending(result, [0], feedback="")
    failing_edge = [1] if len(visit.edges) > 1 else []
    return Ending(result, failing_edge, feedback=votes.objections(result))


def _poll(visit: Visit, vote: graph.Vote) -> None:
    voters = [graph.Voter(each) if isinstance(each, str) else each for each in vote.voters]
    panel = [
        {"name": each.name, "instructions": each.instructions, "model": each.model or vote.model}
        for each in voters
    ]
    arguments = {"step": visit.label, "prompt": as_text(visit.fill(vote.prompt)), "voters": panel}
    _hand_to_worker(visit, VOTE_STEP, arguments, vote.retries)


def _write(visit: Visit, agent: graph.Agent) -> None:
    prompt = as_text(visit.fill(agent.prompt))
    if visit.step.feedback and "feedback" not in (field for _, field in visit.node.references()):
        if visit.step.output:
            prompt += f"\n\nYour last version:\n{visit.step.output}"
        prompt += f"\n\nFeedback to address:\n{visit.step.feedback}"
    arguments = {
        "step": visit.label,
        "prompt": prompt,
        "instructions": as_text(visit.fill(agent.instructions)) or None,
        "model": agent.model,
        "max_tokens": agent.max_tokens,
    }
    _hand_to_worker(visit, AGENT_STEP, arguments, agent.retries)


def _hand_to_worker(visit: Visit, handler: str, arguments: Json, retries: int) -> None:
    """Each visit is a run of its own, so a later round does not replay an earlier one."""
    _within_limits(arguments=arguments)
    tx = visit.tx
    goal = visit.goal
    run = f"{visit.node.id}/{visit.step.visits}"
    place = {"run": run, "node_id": visit.node.id, "retries": retries}
    job = scheduling.add(tx, goal, derived_id(goal.id, run), handler, arguments, **place)
    scheduling.make_ready(tx, goal, job)


def _within_limits(**values: Any) -> Json:
    check_limits(values, encode(values))
    return values
