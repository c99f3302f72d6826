CREATE TABLE goals (
    number BIGINT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    title TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    key TEXT,
    agent_id TEXT,
    agent_name TEXT,
    submitted_by TEXT,
    priority BIGINT NOT NULL,
    deadline_at BIGINT,
    ended_at BIGINT,
    entries BIGINT NOT NULL,
    chain TEXT NOT NULL,
    actions BIGINT NOT NULL,
    actions_open BIGINT NOT NULL,
    actions_running BIGINT NOT NULL,
    actions_completed BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    requests_open BIGINT NOT NULL,
    requests_overdue BIGINT NOT NULL,
    rejections BIGINT NOT NULL,
    has_jobs BOOLEAN NOT NULL,
    interrupted TEXT,
    budget TEXT NOT NULL,
    description TEXT
);
CREATE INDEX goals_open ON goals (number) WHERE ended_at IS NULL;

CREATE TABLE finished_runs (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id)
);

CREATE TABLE rejections (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    request_id TEXT NOT NULL
);
CREATE INDEX rejections_by_request ON rejections (request_id);
