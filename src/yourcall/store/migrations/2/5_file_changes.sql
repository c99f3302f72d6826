CREATE TABLE file_changes (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    number BIGINT NOT NULL,
    queue TEXT NOT NULL,
    machine TEXT NOT NULL,
    project TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    counts TEXT NOT NULL,
    files TEXT NOT NULL,
    git TEXT NOT NULL,
    is_untold BOOLEAN NOT NULL,
    has_discarded BOOLEAN NOT NULL,
    status TEXT NOT NULL,
    request TEXT,
    undo TEXT,
    undone_by TEXT
);
CREATE INDEX file_changes_by_goal ON file_changes (goal_id, has_discarded, number);
CREATE INDEX file_changes_requested ON file_changes (queue, number) WHERE status = 'requested';
