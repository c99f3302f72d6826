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
    deadline_state TEXT,
    estimated_at BIGINT,
    due_at BIGINT,
    ended_at BIGINT,
    entries BIGINT NOT NULL,
    left_done BOOLEAN NOT NULL,
    chain TEXT NOT NULL,
    actions BIGINT NOT NULL,
    actions_open BIGINT NOT NULL,
    actions_running BIGINT NOT NULL,
    actions_completed BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    requests_open BIGINT NOT NULL,
    requests_nested BIGINT NOT NULL,
    requests_overdue BIGINT NOT NULL,
    rejections BIGINT NOT NULL,
    has_jobs BOOLEAN NOT NULL,
    escalations BIGINT NOT NULL,
    items BIGINT NOT NULL,
    items_done BIGINT NOT NULL,
    items_active BIGINT NOT NULL,
    items_blocked BIGINT NOT NULL,
    items_escalated BIGINT NOT NULL,
    work_began_at BIGINT,
    used_tokens BIGINT NOT NULL,
    used_cost_usd DOUBLE PRECISION NOT NULL,
    worked_ms BIGINT NOT NULL,
    counted_at BIGINT NOT NULL,
    budget_warned BIGINT NOT NULL,
    budget_request_id TEXT,
    interrupted TEXT,
    budget TEXT,
    check_in TEXT,
    streaks TEXT,
    secret_ids TEXT,
    criteria_ids TEXT,
    description TEXT
);
CREATE INDEX goals_open ON goals (number) WHERE ended_at IS NULL;
CREATE INDEX goals_due ON goals (due_at) WHERE due_at IS NOT NULL;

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
