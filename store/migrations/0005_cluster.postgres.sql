-- What only nodes that share a database need.

-- +goose Up
CREATE TABLE nodes (
    id      TEXT PRIMARY KEY,
    beat    BIGINT NOT NULL, -- a count, so that no two clocks are compared
    report  TEXT NOT NULL,   -- JSON; empty once the node has stopped
    playing TEXT NOT NULL    -- JSON: how far the replies that are not in a timeline yet have come
);

CREATE TABLE threads (
    id      TEXT PRIMARY KEY, -- a keyed hash of the agent and the person
    node_id TEXT NOT NULL,
    call_id TEXT NOT NULL
);

-- Triggers tell the nodes which part of the catalog to read again, so no writer can forget to.
-- +goose StatementBegin
CREATE FUNCTION catalog_changed() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changed RECORD;
    place   TEXT[];
BEGIN
    IF TG_OP = 'DELETE' THEN changed := OLD; ELSE changed := NEW; END IF;
    CASE TG_TABLE_NAME
        WHEN 'resources' THEN place := ARRAY[changed.tenant_id, changed.kind, changed.id];
        WHEN 'agent_versions' THEN place := ARRAY[changed.tenant_id, 'agents', changed.agent_id];
        WHEN 'api_keys' THEN place := ARRAY['', 'keys', ''];
        ELSE place := ARRAY['', 'tenants', ''];
    END CASE;
    PERFORM pg_notify('offhook_catalog', json_build_object('tenant', place[1], 'kind', place[2], 'id', place[3])::text);
    RETURN NULL;
END
$$;
-- +goose StatementEnd

CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON tenants FOR EACH ROW EXECUTE FUNCTION catalog_changed();
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON api_keys FOR EACH ROW EXECUTE FUNCTION catalog_changed();
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON resources FOR EACH ROW EXECUTE FUNCTION catalog_changed();
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON agent_versions FOR EACH ROW EXECUTE FUNCTION catalog_changed();
