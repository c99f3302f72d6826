"""Actions in every status, made over plain HTTP so that nothing has to wait."""

from yourcall.testing import approve, modify, reject


def propose(agent, goal_id, name, arguments=None, /, **fields):
    return agent.post("/actions", goal_id=goal_id, name=name, arguments=arguments, **fields)


def start(agent, action):
    return agent.post(f"/actions/{action['id']}/start", lease="lease")


def finish(agent, action, **outcome):
    start(agent, action)
    agent.post(f"/actions/{action['id']}/finish", lease="lease", **outcome)
    return action


def in_every_status(agent, person, goal_id, text=str):
    """Actions by a name for how each stands. `text` rewrites all that agents and people write."""

    def new(name, **fields):
        arguments = {text("amount"): 40}
        return propose(agent, goal_id, text("pay"), arguments, intent=text(name), **fields)

    def decided(name, reply, **fields):
        # A rejection is remembered by the name and the arguments, so each has its own.
        action = propose(
            agent, goal_id, text(name), {text("amount"): 40}, irreversible=True, **fields
        )
        person.decide(action["request_id"], reply)
        return action

    return {
        "completed": finish(agent, new("completed", outcome=text("paid") + " {result}"), result=7),
        "failed": finish(agent, new("failed"), error=text("declined")),
        "edited": finish(agent, decided("edited", modify(**{text("amount"): 30}))),
        "rejected": decided("rejected", reject(text("never"))),
        "unknown": finish(agent, decided("unknown", approve()), outcome="lost"),
        "stopped": _stopped(agent, person, decided("stopped", approve())),
        "pending": decided("pending", approve(conditions=text("today"))),
        "running": start(agent, new("running", rationale=text("because"))),
        "waiting": new("waiting", irreversible=True),
    }


def _stopped(agent, person, action):
    finish(agent, action, outcome="lost")
    person.decide(agent.get(f"/actions/{action['id']}")["request_id"], {"decision": "stop"})
    return action
