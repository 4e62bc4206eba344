-- +goose Up
CREATE INDEX recordings_by_tenant ON recordings (tenant_id, call_id) WHERE deleted = 0;
