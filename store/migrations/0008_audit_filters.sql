-- +goose Up
CREATE INDEX audit_by_action ON audit (tenant_id, action, id);
CREATE INDEX audit_by_key ON audit (tenant_id, key_id, id);
