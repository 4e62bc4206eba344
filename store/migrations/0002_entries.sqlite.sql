-- WITHOUT ROWID keeps a call's entries side by side, in one tree instead of two.

-- +goose Up
CREATE TABLE entries (
    call_id TEXT NOT NULL,
    seq     BIGINT NOT NULL,
    role    TEXT NOT NULL,
    text    TEXT NOT NULL,
    at      BIGINT NOT NULL,
    detail  TEXT NOT NULL,
    PRIMARY KEY (call_id, seq)
) WITHOUT ROWID;
