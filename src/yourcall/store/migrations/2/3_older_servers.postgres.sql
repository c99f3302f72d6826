-- A server that was left running through an upgrade must stop writing. Every commit updates `head`,
-- and each connection says in `yourcall.format` which format it knows. Format 1 says nothing.
CREATE FUNCTION refuse_older_server() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(nullif(current_setting('yourcall.format', true), ''), '1')::bigint
        < (SELECT version FROM format)
    THEN
        RAISE read_only_sql_transaction
            USING MESSAGE = 'a newer yourcall has upgraded the database, so upgrade this server';
    END IF;
    RETURN NEW;
END
$$;

CREATE TRIGGER refuse_older_server BEFORE UPDATE ON head
FOR EACH ROW EXECUTE FUNCTION refuse_older_server();
