CREATE TABLE work_items (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    name TEXT NOT NULL,
    position BIGINT NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    requests_open BIGINT NOT NULL,
    escalated BOOLEAN NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    depends_on TEXT NOT NULL,
    description TEXT
);
CREATE INDEX work_items_by_goal ON work_items (goal_id, position);

CREATE TABLE spends (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    created_at BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL
);
CREATE INDEX spends_by_goal ON spends (goal_id);

CREATE TABLE attachments (
    id TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    name TEXT NOT NULL,
    size BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    part_ids TEXT NOT NULL
);
CREATE INDEX attachments_by_goal ON attachments (goal_id, number);

CREATE TABLE attachment_parts (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    size BIGINT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX attachment_parts_by_goal ON attachment_parts (goal_id);
