CREATE TABLE notes (
    number BIGINT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    agent_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    folded TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX notes_by_agent ON notes (agent_id, number);
CREATE INDEX notes_by_goal ON notes (goal_id, number);

CREATE TABLE forgotten (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id)
);
CREATE INDEX forgotten_by_goal ON forgotten (goal_id);

CREATE TABLE recalls (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    memory_ids TEXT NOT NULL
);
CREATE INDEX recalls_by_goal ON recalls (goal_id);

-- Facts are found through their agent's goals.
CREATE INDEX goals_by_agent ON goals (agent_id, number);
