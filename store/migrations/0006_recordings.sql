-- +goose Up
-- A deleted recording keeps its row, with ids only, until its audio is gone from disk and bucket.
CREATE TABLE recordings (
    call_id   TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    node_id   TEXT NOT NULL, -- on whose disk it is written
    stage     TEXT NOT NULL, -- writing, disk, bucket or none
    deleted   BIGINT NOT NULL DEFAULT 0,
    detail    TEXT NOT NULL -- JSON
);
CREATE INDEX recordings_by_node ON recordings (node_id, stage, call_id) WHERE deleted = 0;
CREATE INDEX deleted_recordings ON recordings (call_id) WHERE deleted = 1;
