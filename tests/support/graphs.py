"""Writing graphs briefly, and following their runs."""

from tests.support.waiting import until


def node(type_, *next_ids, **properties):
    return {"type": type_, "next_ids": list(next_ids), "properties": properties}


def graph(first, **nodes):
    nodes = {"start": node("start", *first.split()), **nodes, "end": node("end")}
    return {"name": "A test", "start_node_id": "start", "nodes": nodes}


class Run:
    def __init__(self, person, graph, input=None, **more):
        self.person, self.api = person, person.api
        self.id = self.api.post("/workflows/execute", graph=graph, input=input, **more)[
            "session_uuid"
        ]

    def session(self):
        return self.api.get(f"/sessions/{self.id}")

    def statuses(self):
        return self.session()["node_statuses"]

    def reaches(self, status):
        return until(lambda: (now := self.session())["status"] == status and now)

    def waits_at(self, *node_ids):
        until(lambda: all(self.statuses()[each] == "suspended" for each in node_ids))

    def review(self, node_id, action, review_id=None, **data):
        self.waits_at(node_id)
        return self.send(node_id, action, review_id, **data)

    def send(self, node_id, action, review_id=None, **data):
        path = f"/sessions/{self.id}/review"
        return self.api.post(path, node_id=node_id, action=action, review_id=review_id, data=data)
