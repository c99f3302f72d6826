-- One row. Every writer locks it first, so commits, and with them event ids, have one order.
CREATE TABLE head (
    revision BIGINT NOT NULL,
    last_event BIGINT NOT NULL,
    chain TEXT NOT NULL
);
INSERT INTO head VALUES (0, 0, '');

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    goal_id TEXT,
    goal_number BIGINT,
    agent_id TEXT,
    node_id TEXT,
    data TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX events_by_goal ON events (goal_number, id);
