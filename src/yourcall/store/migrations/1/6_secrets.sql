CREATE TABLE secrets (
    id TEXT PRIMARY KEY,
    goal_id TEXT REFERENCES goals (id),
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    key_id TEXT NOT NULL,
    wrapped_key TEXT NOT NULL,
    ciphertext TEXT NOT NULL
);
CREATE INDEX secrets_by_key ON secrets (key_id);
CREATE INDEX secrets_by_goal ON secrets (goal_id);

CREATE TABLE authenticators (
    id TEXT PRIMARY KEY REFERENCES accounts (id),
    secret_id TEXT NOT NULL,
    confirmed BOOLEAN NOT NULL,
    last_step BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    locked_until BIGINT NOT NULL
);
