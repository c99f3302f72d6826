CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    handler TEXT NOT NULL,
    run TEXT,
    node_id TEXT,
    status TEXT NOT NULL,
    queue TEXT,
    rank BIGINT NOT NULL,
    worker_id TEXT,
    lease TEXT,
    retries BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    losses BIGINT NOT NULL,
    due_at BIGINT,
    ended_at BIGINT,
    request_id TEXT,
    error TEXT,
    arguments TEXT NOT NULL,
    result TEXT,
    CONSTRAINT only_ready_jobs_are_queued CHECK ((status = 'ready') = (queue IS NOT NULL)),
    CONSTRAINT only_running_jobs_are_leased CHECK ((status = 'running') = (worker_id IS NOT NULL))
);
CREATE INDEX jobs_by_goal ON jobs (goal_id, ended_at);
CREATE INDEX jobs_ready ON jobs (queue, rank) WHERE queue IS NOT NULL;
CREATE INDEX jobs_by_worker ON jobs (worker_id, lease) WHERE worker_id IS NOT NULL;
CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE sleepers (
    id TEXT PRIMARY KEY,
    goal_id TEXT NOT NULL REFERENCES goals (id),
    job_ids TEXT NOT NULL
);
CREATE INDEX sleepers_by_goal ON sleepers (goal_id);

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    queues TEXT NOT NULL,
    only_goal TEXT,
    due_at BIGINT NOT NULL
);
CREATE INDEX workers_due ON workers (due_at);
