package store

import (
	"context"
	"slices"
	"time"

	"offhook/internal/record"
)

// An AuditEntry says who did what. It holds only ids, so no secret and nothing about a person.
type AuditEntry struct {
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	KeyID   string    `json:"key_id,omitempty" doc:"The key that did it. With none, the node did."`
	Action  string    `json:"action" doc:"Such as agent.publish, key.revoke or contact.export."`
	Tenant  string    `json:"tenant" doc:"The tenant that it was done to."`
	Subject string    `json:"subject,omitempty" doc:"The id of what it was done to, or how many records expired. An erased contact's id is removed."`
}

const auditFields = `id, at, key_id, action, concerns, subject`

func auditColumns(e *AuditEntry) []any {
	return []any{&e.ID, millis{&e.At}, &e.KeyID, &e.Action, &e.Tenant, &e.Subject}
}

type actorKey struct{}

// Acting returns a context whose changes the audit log puts down to a key.
func Acting(ctx context.Context, key Key) context.Context {
	return context.WithValue(ctx, actorKey{}, key)
}

// Audit notes an action in a tenant's log, and in the operator's too if the operator did it.
func (tx Tx) Audit(ctx context.Context, tenant, action, subject string) error {
	actor, _ := ctx.Value(actorKey{}).(Key)
	entry := AuditEntry{ID: record.NewID("audit"), At: record.Now(), KeyID: actor.ID, Action: action, Tenant: tenant, Subject: subject}
	for _, log := range slices.Compact([]string{tenant, actor.Tenant}) {
		if log == "" {
			continue
		}
		columns := append(auditColumns(&entry), log)
		if err := tx.run(ctx, `INSERT INTO audit (`+auditFields+`, tenant_id) VALUES (`+placeholders(len(columns))+`)`, columns...); err != nil {
			return err
		}
	}
	return nil
}

// An AuditFilter narrows the audit log.
type AuditFilter struct {
	Action  string `query:"action" maxLength:"200"`
	KeyID   string `query:"key_id" maxLength:"200"`
	Subject string `query:"subject" maxLength:"200"`
}

// AuditLog lists a tenant's audit log, newest first.
func (r Reader) AuditLog(ctx context.Context, tenant string, only AuditFilter, paging Paging) (Page[AuditEntry], error) {
	matches := given(match{column: "subject", value: only.Subject}, match{column: "action", value: only.Action}, match{column: "key_id", value: only.KeyID})
	where, lead, err := r.narrow(ctx, "audit", tenant, matches, matches)
	if err != nil {
		return Page[AuditEntry]{}, err
	}
	return readPage(ctx, r, auditColumns, `SELECT `+auditFields+` FROM audit`, where, lead.walk(where, paging.Cursor), func(e AuditEntry) string { return e.ID }, paging.Limit)
}
