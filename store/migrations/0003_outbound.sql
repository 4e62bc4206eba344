-- +goose Up
CREATE TABLE queued_calls (
    call_id   TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    trunk_id  TEXT NOT NULL,
    due_at    BIGINT NOT NULL,
    not_after BIGINT NOT NULL,
    body      TEXT NOT NULL
);
CREATE INDEX queued_calls_by_trunk ON queued_calls (tenant_id, trunk_id, due_at, call_id);
CREATE INDEX queued_calls_by_expiry ON queued_calls (not_after) WHERE not_after > 0;

CREATE TABLE trunk_turns (
    tenant_id TEXT NOT NULL,
    trunk_id  TEXT NOT NULL,
    next_at   BIGINT NOT NULL, -- when any node may next dial on the trunk
    PRIMARY KEY (tenant_id, trunk_id)
);

CREATE TABLE sip_messages (
    call_id  TEXT NOT NULL,
    leg      BIGINT NOT NULL,
    messages TEXT NOT NULL, -- JSON
    PRIMARY KEY (call_id, leg)
);
