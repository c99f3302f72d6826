CREATE TABLE vault_entries (
    id TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    owner_id TEXT NOT NULL REFERENCES accounts (id),
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    origin TEXT,
    provider TEXT,
    hint TEXT NOT NULL,
    tags TEXT NOT NULL,
    folded TEXT NOT NULL,
    secret_id TEXT,
    has_totp BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    used_at BIGINT
);
CREATE INDEX vault_entries_by_owner ON vault_entries (owner_id, number);
CREATE INDEX vault_entries_by_origin ON vault_entries (origin);
CREATE INDEX vault_entries_by_provider ON vault_entries (kind, provider);

CREATE TABLE vault_consents (
    id TEXT PRIMARY KEY,
    entry_id TEXT NOT NULL REFERENCES vault_entries (id),
    agent_id TEXT NOT NULL REFERENCES accounts (id),
    agent_name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX vault_consents_by_entry ON vault_consents (entry_id);

CREATE TABLE vault_uses (
    id TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    entry_id TEXT NOT NULL,
    entry_name TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    agent_name TEXT NOT NULL,
    for_goal TEXT NOT NULL,
    site TEXT NOT NULL,
    frames TEXT NOT NULL,
    amount TEXT,
    consent_id TEXT,
    granted_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    used_at BIGINT,
    void BOOLEAN NOT NULL,
    released TEXT NOT NULL
);
CREATE INDEX vault_uses_by_owner ON vault_uses (owner_id, number);
CREATE INDEX vault_uses_by_entry ON vault_uses (entry_id, number);

CREATE TABLE page_pictures (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    content TEXT NOT NULL
);
CREATE INDEX page_pictures_by_goal ON page_pictures (goal_id);
