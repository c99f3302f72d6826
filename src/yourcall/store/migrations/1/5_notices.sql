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
    data TEXT NOT NULL
);

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    goal_id TEXT NOT NULL,
    request_id TEXT,
    kind TEXT NOT NULL,
    urgency TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    status TEXT NOT NULL,
    person_id TEXT,
    address_id TEXT,
    channel TEXT,
    due_at BIGINT,
    attempts BIGINT NOT NULL,
    tried_at BIGINT,
    problem TEXT,
    reference TEXT,
    data TEXT NOT NULL
);
CREATE INDEX deliveries_due ON deliveries (address_id, due_at, number, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_goal ON deliveries (goal_id, number);
CREATE INDEX deliveries_by_request ON deliveries (request_id);
CREATE INDEX deliveries_by_age ON deliveries (created_at);
CREATE INDEX deliveries_in_chat ON deliveries (address_id, reference) WHERE reference IS NOT NULL;

CREATE TABLE addresses (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES accounts (id),
    channel TEXT NOT NULL,
    shown TEXT NOT NULL,
    secret_id TEXT,
    created_at BIGINT NOT NULL,
    enabled BOOLEAN NOT NULL,
    trusted BOOLEAN NOT NULL,
    for_urgency TEXT,
    due_at BIGINT,
    holder TEXT,
    not_before BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    problem TEXT,
    tried_at BIGINT,
    recent TEXT NOT NULL,
    tests TEXT NOT NULL
);
CREATE INDEX addresses_due ON addresses (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE contacts (
    id TEXT PRIMARY KEY REFERENCES accounts (id),
    quiet_hours TEXT,
    language TEXT,
    link_code TEXT UNIQUE,
    link_expires_at BIGINT NOT NULL
);

CREATE TABLE roster (
    id TEXT PRIMARY KEY,
    address_ids TEXT NOT NULL,
    has_chats BOOLEAN NOT NULL
);
INSERT INTO roster VALUES ('everyone', '{}', FALSE);

CREATE TABLE chat_listeners (
    id TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    until BIGINT NOT NULL,
    connected BOOLEAN NOT NULL,
    problem TEXT
);
