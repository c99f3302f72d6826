CREATE TABLE host_sessions (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    last_told TEXT NOT NULL
);
CREATE INDEX host_sessions_by_goal ON host_sessions (goal_id);

CREATE TABLE open_calls (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    calls TEXT NOT NULL
);
CREATE INDEX open_calls_by_goal ON open_calls (goal_id);

CREATE TABLE collections (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    caller TEXT NOT NULL
);
CREATE INDEX collections_by_goal ON collections (goal_id);

CREATE TABLE wakeups (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    queue TEXT NOT NULL,
    request_id TEXT NOT NULL,
    sleeper TEXT NOT NULL
);
CREATE INDEX wakeups_by_goal ON wakeups (goal_id);
CREATE INDEX wakeups_by_queue ON wakeups (queue);
