package store

import (
	"context"
	"errors"
	"maps"

	"offhook/internal/record"
)

const contactFields = `id, tenant_id, our_number, their_number, trunk_id, contact_key, created_at, last_call_id, last_call_at, userdata`

func contactColumns(c *record.Contact) []any {
	return []any{&c.ID, &c.Tenant, &c.OurNumber, &c.TheirNumber, &c.TrunkID, &c.Key, millis{&c.CreatedAt}, &c.LastCallID, millis{&c.LastCallAt}, asJSON{&c.Userdata}}
}

func markStranger(c *record.Contact) { c.SingleUse = c.Identity == record.Identity{} }

// SaveContact notes that a contact has a new call, and creates the contact if it is the first.
func (tx Tx) SaveContact(ctx context.Context, contact record.Contact, call *record.CallSummary) error {
	contact.CreatedAt, contact.LastCallID, contact.LastCallAt, contact.Userdata = call.CreatedAt, call.ID, call.CreatedAt, record.Userdata{}
	columns := contactColumns(&contact)
	return tx.run(ctx, `INSERT INTO contacts (`+contactFields+`) VALUES (`+placeholders(len(columns))+`)
		ON CONFLICT (id) DO UPDATE SET last_call_id = excluded.last_call_id, last_call_at = excluded.last_call_at
		WHERE excluded.last_call_id > contacts.last_call_id`, columns...)
}

// EditUserdata replaces a contact's userdata with what edit makes of it. No other write comes between.
func (tx Tx) EditUserdata(ctx context.Context, tenant, id string, edit func(record.Userdata) (record.Userdata, error)) error {
	// Reading by an update locks the row in both databases.
	userdata, err := row(ctx, tx.Reader, singleJSON[record.Userdata],
		`UPDATE contacts SET last_call_at = last_call_at WHERE id = $1 AND tenant_id = $2 RETURNING userdata`, id, tenant)
	if err != nil {
		return err
	}
	if userdata, err = edit(userdata); err != nil {
		return err
	}
	if userdata == nil {
		userdata = record.Userdata{}
	}
	return tx.run(ctx, `UPDATE contacts SET userdata = $2 WHERE id = $1`, id, asJSON{userdata})
}

// MergeUserdata sets some keys of a contact's userdata, unless the contact has been erased.
func (tx Tx) MergeUserdata(ctx context.Context, tenant, id string, set record.Userdata) error {
	err := tx.EditUserdata(ctx, tenant, id, func(userdata record.Userdata) (record.Userdata, error) {
		maps.Copy(userdata, set)
		return userdata, nil
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Contact returns a contact.
func (r Reader) Contact(ctx context.Context, tenant, id string) (record.Contact, error) {
	contact, err := row(ctx, r, contactColumns, `SELECT `+contactFields+` FROM contacts WHERE id = $1 AND tenant_id = $2`, id, tenant)
	markStranger(&contact)
	return contact, err
}

// A ContactFilter narrows a list of contacts.
type ContactFilter struct {
	Number string `query:"number" doc:"The person's number or extension."`
	Key    string `query:"contact_key"`
}

// Contacts lists contacts, the latest caller first.
func (r Reader) Contacts(ctx context.Context, tenant string, f ContactFilter, paging Paging) (Page[record.Contact], error) {
	where, key := ofTenant(tenant), "last_call_id"
	if f != (ContactFilter{}) {
		key = unindexed(key) // few contacts share a number or a key, so they are found first and then sorted
	}
	where.given("their_number = ? AND their_number <> ''", f.Number).given("contact_key = ? AND contact_key <> ''", f.Key)
	page, err := newestFirst(ctx, r, contactColumns, `SELECT `+contactFields+` FROM contacts`, where, key, func(c record.Contact) string { return c.LastCallID }, paging)
	for i := range page.Items {
		markStranger(&page.Items[i])
	}
	return page, err
}

// ContactCalls returns the whole record of each of a contact's calls, oldest first.
func (r Reader) ContactCalls(ctx context.Context, tenant, contactID string) ([]record.Call, error) {
	return r.wholeCalls(ctx, ` WHERE tenant_id = $1 AND contact_id = $2 ORDER BY `+unindexed("id"), tenant, contactID)
}

// ConversationCalls returns the whole record of each call in a conversation, oldest first.
func (r Reader) ConversationCalls(ctx context.Context, tenant, id string) ([]record.Call, error) {
	return found(r.wholeCalls(ctx, ` WHERE `+unindexed("tenant_id")+` = $1 AND conversation_id = $2 ORDER BY `+unindexed("id"), tenant, id))
}

// Conversations lists a contact's conversations, the latest first.
func (r Reader) Conversations(ctx context.Context, tenant, contactID string, paging Paging) (Page[record.Conversation], error) {
	return newestFirst(ctx, r,
		func(c *record.Conversation) []any {
			return []any{&c.ID, &c.ContactID, millis{&c.StartedAt}, &c.CallCount, &c.LastCallID}
		},
		`SELECT * FROM (SELECT min(conversation_id), min(contact_id), min(created_at), count(*) AS calls, max(id) AS last_call_id
			FROM calls WHERE tenant_id = $1 AND contact_id = $2 AND conversation_id <> '' GROUP BY `+unindexed("conversation_id")+`) conversations`,
		&filter{terms: []string{"calls > 0"}, args: []any{tenant, contactID}},
		"last_call_id", func(c record.Conversation) string { return c.LastCallID }, paging)
}
