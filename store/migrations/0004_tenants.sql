-- +goose Up
ALTER TABLE tenants ADD COLUMN body TEXT NOT NULL DEFAULT ''; -- JSON

CREATE TABLE audit (
    tenant_id TEXT NOT NULL, -- whose log it is in
    id        TEXT NOT NULL,
    at        BIGINT NOT NULL,
    key_id    TEXT NOT NULL,
    action    TEXT NOT NULL,
    concerns  TEXT NOT NULL, -- the tenant whose data it is about
    subject   TEXT NOT NULL,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX audit_by_subject ON audit (tenant_id, subject, id);

CREATE INDEX deliveries_by_age ON deliveries (tenant_id, created_at);
