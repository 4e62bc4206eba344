package api

import (
	"context"
	"encoding/json"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/store"
)

// A ContactPatch is a JSON merge patch (RFC 7396) of a contact.
type ContactPatch struct {
	Userdata json.RawMessage `json:"userdata" doc:"Keys to set, with null for those to remove. Null removes all."`
}

// An Export is all that is held on a person.
type Export struct {
	Contact record.Contact                 `json:"contact"`
	Calls   []record.Call                  `json:"calls" nullable:"false"`
	SIP     map[string][]record.SIPMessage `json:"sip_messages" doc:"By the id of their call."`
}

// A WholeConversation is a conversation with its calls, oldest first.
type WholeConversation struct {
	record.Conversation
	Calls []record.Call `json:"calls" nullable:"false"`
}

func (s *server) addContacts() {
	handle(s, operation{id: "list-contacts", route: "GET /v1/contacts", summary: "List contacts, the latest caller first"},
		func(ctx context.Context, tenant string, in *struct {
			store.ContactFilter
			store.Paging
		},
		) (store.Page[record.Contact], error) {
			s.caughtUp(ctx)
			number, err := readNumber(s.catalog, tenant, "query.number", in.Number, func(number string) (store.Page[record.Contact], error) {
				return s.Store.Contacts(ctx, tenant, store.ContactFilter{Number: number}, store.Paging{Limit: 1})
			})
			if err != nil {
				return store.Page[record.Contact]{}, err
			}
			in.Number, in.Key = number, strings.TrimSpace(in.Key)
			return s.Store.Contacts(ctx, tenant, in.ContactFilter, in.Paging)
		})
	handle(s, operation{id: "get-contact", route: "GET /v1/contacts/{id}", summary: "Get a contact and their userdata"},
		func(ctx context.Context, tenant string, in *ByID) (record.Contact, error) {
			return s.caughtUp(ctx).Contact(ctx, tenant, in.ID)
		})
	handle(s, operation{id: "patch-contact", route: "PATCH /v1/contacts/{id}", summary: "Change a contact's userdata"}, s.patchContact)
	perform(s, operation{id: "erase-contact", route: "DELETE /v1/contacts/{id}", summary: "Erase a person and all their calls"},
		func(ctx context.Context, tenant string, in *ByID) error {
			return s.Calls.EraseContact(ctx, tenant, in.ID)
		})
	handle(s, operation{id: "export-contact", route: "GET /v1/contacts/{id}/export", summary: "Get all that is held on a person"},
		func(ctx context.Context, tenant string, in *ByID) (export Export, err error) {
			if export.Contact, err = s.caughtUp(ctx).Contact(ctx, tenant, in.ID); err == nil {
				export.Calls, err = s.Store.ContactCalls(ctx, tenant, in.ID)
			}
			export.SIP = map[string][]record.SIPMessage{}
			for _, call := range export.Calls {
				if err == nil && call.TrunkID != "" {
					export.SIP[call.ID], err = s.Calls.SIPMessages(ctx, tenant, call.ID)
				}
			}
			if err != nil {
				return export, err
			}
			return export, s.Store.Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.Audit(ctx, tenant, "contact.export", in.ID) })
		})
	handle(s, operation{id: "list-conversations", route: "GET /v1/contacts/{id}/conversations", summary: "List a contact's conversations"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			store.Paging
		},
		) (page store.Page[record.Conversation], err error) {
			if _, err := s.caughtUp(ctx).Contact(ctx, tenant, in.ID); err != nil {
				return page, err
			}
			return s.Store.Conversations(ctx, tenant, in.ID, in.Paging)
		})
	handle(s, operation{id: "get-conversation", route: "GET /v1/conversations/{id}", summary: "Get a conversation with its calls"},
		func(ctx context.Context, tenant string, in *ByID) (WholeConversation, error) {
			calls, err := s.caughtUp(ctx).ConversationCalls(ctx, tenant, in.ID)
			if err != nil {
				return WholeConversation{}, err
			}
			last := calls[len(calls)-1]
			return WholeConversation{record.Conversation{ID: in.ID, ContactID: last.ContactID, StartedAt: calls[0].CreatedAt, CallCount: len(calls), LastCallID: last.ID}, calls}, nil
		})
}

func (s *server) patchContact(ctx context.Context, tenant string, in *struct {
	ByID
	Body ContactPatch
},
) (record.Contact, error) {
	patch := func(userdata record.Userdata) (record.Userdata, error) {
		patched := record.Userdata{}
		if string(in.Body.Userdata) == "null" {
			return patched, nil
		}
		document, err := json.Marshal(userdata)
		if err != nil {
			return nil, err
		}
		if document, err = jsonpatch.MergePatch(document, in.Body.Userdata); err != nil || json.Unmarshal(document, &patched) != nil {
			return nil, configs.Invalid("userdata", "must be a JSON object")
		}
		return patched, resolver.CheckUserdata(userdata, patched)
	}
	err := s.caughtUp(ctx).Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.EditUserdata(ctx, tenant, in.ID, patch) })
	if err != nil {
		return record.Contact{}, err
	}
	return s.Store.Contact(ctx, tenant, in.ID)
}
