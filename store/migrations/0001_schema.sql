-- One schema for SQLite and PostgreSQL. Times are Unix milliseconds, and 0 is "not yet".

-- +goose Up
CREATE TABLE tenants (
    id         TEXT PRIMARY KEY,
    salt       TEXT NOT NULL, -- contact ids are derived with it
    created_at BIGINT NOT NULL
);

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    tenant_id  TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    body       TEXT NOT NULL
);

CREATE TABLE resources (
    tenant_id TEXT NOT NULL,
    kind      TEXT NOT NULL,
    id        TEXT NOT NULL,
    body      TEXT NOT NULL, -- JSON, with its secrets sealed
    PRIMARY KEY (tenant_id, kind, id)
);
CREATE UNIQUE INDEX one_tenant_a_number ON resources (id) WHERE kind = 'numbers';

CREATE TABLE agent_versions (
    tenant_id TEXT NOT NULL,
    agent_id  TEXT NOT NULL,
    version   BIGINT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (tenant_id, agent_id, version)
);

CREATE TABLE contacts (
    id           TEXT PRIMARY KEY,
    tenant_id    TEXT NOT NULL,
    our_number   TEXT NOT NULL,
    their_number TEXT NOT NULL,
    trunk_id     TEXT NOT NULL,
    contact_key  TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    last_call_id TEXT NOT NULL,
    last_call_at BIGINT NOT NULL,
    userdata     TEXT NOT NULL
);
CREATE INDEX contacts_by_last_call ON contacts (tenant_id, last_call_id);
CREATE INDEX contacts_by_number ON contacts (tenant_id, their_number) WHERE their_number <> '';
CREATE INDEX contacts_by_key ON contacts (tenant_id, contact_key) WHERE contact_key <> '';

CREATE TABLE calls (
    id              TEXT PRIMARY KEY,
    tenant_id       TEXT NOT NULL,
    node_id         TEXT NOT NULL,
    direction       TEXT NOT NULL,
    status          TEXT NOT NULL,
    end_reason      TEXT NOT NULL,
    end_detail      TEXT NOT NULL,
    agent_id        TEXT NOT NULL,
    agent_version   BIGINT NOT NULL,
    trunk_id        TEXT NOT NULL,
    from_number     TEXT NOT NULL,
    to_number       TEXT NOT NULL,
    sip_call_id     TEXT NOT NULL,
    contact_id      TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    answered_at     BIGINT NOT NULL,
    ended_at        BIGINT NOT NULL,
    analysis        TEXT NOT NULL DEFAULT 'null',
    detail          TEXT NOT NULL -- last, so that SQLite need not read it to reach the others
);
CREATE INDEX calls_by_tenant ON calls (tenant_id, id);
CREATE INDEX calls_by_contact ON calls (tenant_id, contact_id, id);
CREATE INDEX calls_by_conversation ON calls (conversation_id);
CREATE INDEX calls_by_agent ON calls (tenant_id, agent_id, id);
CREATE INDEX calls_by_direction ON calls (tenant_id, direction, id);
CREATE INDEX calls_by_end_reason ON calls (tenant_id, end_reason, id) WHERE ended_at > 0;
CREATE INDEX calls_by_from ON calls (tenant_id, from_number, id);
CREATE INDEX calls_by_to ON calls (tenant_id, to_number, id);
CREATE INDEX live_calls ON calls (tenant_id, status, id) WHERE ended_at = 0;

CREATE TABLE idempotency_keys (
    tenant_id   TEXT NOT NULL,
    key_hash    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    call_id     TEXT NOT NULL,
    PRIMARY KEY (tenant_id, key_hash)
);
CREATE INDEX idempotency_keys_by_call ON idempotency_keys (call_id);

CREATE TABLE deliveries (
    id              TEXT PRIMARY KEY,
    tenant_id       TEXT NOT NULL,
    webhook_id      TEXT NOT NULL,
    call_id         TEXT NOT NULL,
    type            TEXT NOT NULL,
    status          TEXT NOT NULL,
    attempts        BIGINT NOT NULL,
    last_result     TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    last_attempt_at BIGINT NOT NULL,
    payload         TEXT NOT NULL
);
CREATE INDEX deliveries_by_webhook ON deliveries (tenant_id, webhook_id, id);
CREATE INDEX deliveries_by_status ON deliveries (tenant_id, webhook_id, status, id);
CREATE INDEX deliveries_by_call ON deliveries (call_id);
