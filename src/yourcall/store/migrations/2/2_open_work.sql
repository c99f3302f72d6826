-- Format 1 made a call's key from its masked arguments. This marks where its rows end.
ALTER TABLE upkeep ADD COLUMN format_1_until BIGINT NOT NULL DEFAULT 0;
UPDATE upkeep SET format_1_until = (SELECT last_event FROM head);

-- It marked only irreversible actions as begun, and started an approved one that was lost afresh.
UPDATE actions SET
    exposed = TRUE,
    concerns = CASE WHEN status = 'running' THEN concerns ELSE '[{"kind":"lost","at":null}]' END
WHERE ended_at IS NULL AND NOT exposed AND leases != '[]'
    AND (request_id IS NOT NULL OR granted IS NOT NULL);

-- It did not record that the SDK had acted on the approval of a `goal.escalate`.
INSERT INTO collections (id, goal_id, caller)
SELECT id, goal_id, 'upgrade' FROM requests
WHERE status = 'answered' AND action_id IS NULL AND type IN ('approval_request', 'risk_boundary')
    AND NOT EXISTS (SELECT 1 FROM collections WHERE collections.id = requests.id)
    AND NOT EXISTS (SELECT 1 FROM host_sessions WHERE host_sessions.goal_id = requests.goal_id);
