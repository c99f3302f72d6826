CREATE TABLE grants (
    number BIGINT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    goal_id TEXT REFERENCES goals (id),
    goal_title TEXT,
    agent_id TEXT,
    agent_name TEXT,
    person_id TEXT NOT NULL,
    person_name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT,
    revoked_by TEXT,
    uses BIGINT NOT NULL,
    request_id TEXT,
    shape TEXT,
    risk TEXT NOT NULL,
    categories TEXT,
    bounds TEXT NOT NULL,
    CONSTRAINT grants_have_an_end CHECK (goal_id IS NOT NULL OR expires_at IS NOT NULL)
);
CREATE INDEX grants_by_goal ON grants (goal_id, expires_at);
CREATE INDEX grants_by_request ON grants (request_id);

CREATE TABLE granted_names (
    id TEXT PRIMARY KEY,
    names TEXT NOT NULL
);
INSERT INTO granted_names (id, names) VALUES ('all', '[]');
