CREATE TABLE upkeep (
    id TEXT PRIMARY KEY,
    backup_at BIGINT,
    voided_to BIGINT,
    restored_to BIGINT,
    doubt_until BIGINT NOT NULL,
    restored_at BIGINT NOT NULL,
    has_spent_keys BOOLEAN NOT NULL
);
INSERT INTO upkeep VALUES ('only', NULL, NULL, NULL, 0, 0, FALSE);

CREATE TABLE spent_keys (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL
);

-- Retention finds a goal's rows by these.
CREATE INDEX finished_runs_by_goal ON finished_runs (goal_id);
CREATE INDEX rejections_by_goal ON rejections (goal_id);
