CREATE TABLE notices (
    id TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    goal_id TEXT NOT NULL,
    request_id TEXT,
    kind TEXT NOT NULL,
    audience TEXT NOT NULL,
    urgency TEXT NOT NULL,
    every_channel BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    taken_at BIGINT,
    data TEXT NOT NULL
);
CREATE INDEX notices_queued ON notices (number) WHERE taken_at IS NULL;
