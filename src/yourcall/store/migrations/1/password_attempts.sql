CREATE TABLE password_attempts (
    id TEXT PRIMARY KEY,
    tries BIGINT NOT NULL,
    until BIGINT NOT NULL
);
CREATE INDEX password_attempts_ending ON password_attempts (until);
