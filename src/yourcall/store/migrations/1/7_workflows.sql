CREATE TABLE workflow_graphs (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL UNIQUE REFERENCES goals (id),
    graph TEXT NOT NULL,
    input TEXT
);

CREATE TABLE workflow_runs (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL UNIQUE REFERENCES goals (id),
    graph_digest TEXT NOT NULL,
    input_digest TEXT NOT NULL,
    progress TEXT NOT NULL,
    visits BIGINT NOT NULL,
    deferred TEXT NOT NULL,
    rejected_by TEXT,
    error TEXT,
    output TEXT
);

CREATE TABLE workflow_steps (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    node_id TEXT NOT NULL,
    number BIGINT NOT NULL,
    visits BIGINT NOT NULL,
    rounds BIGINT NOT NULL,
    status TEXT NOT NULL,
    request_id TEXT,
    given TEXT NOT NULL,
    carries TEXT NOT NULL,
    vote_id TEXT,
    feedback TEXT,
    error TEXT,
    text TEXT,
    output TEXT
);
CREATE INDEX workflow_steps_by_goal ON workflow_steps (goal_id);
