package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

// calledBy stores a person with one call from their number and one to it, and returns their id.
func (a *testAPI) calledBy(number string, merged ...record.Userdata) string {
	a.t.Helper()
	contact := record.Contact{ID: record.NewID("contact"), Tenant: configs.DefaultTenant, TheirNumber: number}
	err := a.db.Write(a.t.Context(), func(ctx context.Context, tx store.Tx) (failed error) {
		for _, call := range []record.CallSummary{{FromNumber: number}, {ToNumber: number}} {
			call.ID, call.Tenant, call.ContactID, call.Status, call.EndedAt = record.NewID("call"), contact.Tenant, contact.ID, record.Ended, record.Now()
			_, err := tx.SaveCall(ctx, &record.Call{CallSummary: call})
			failed = errors.Join(failed, err, tx.SaveContact(ctx, contact, &call))
		}
		for _, userdata := range merged {
			failed = errors.Join(failed, tx.MergeUserdata(ctx, contact.Tenant, contact.ID, userdata))
		}
		return failed
	})
	if err != nil {
		a.t.Fatal(err)
	}
	return contact.ID
}

func TestUserdataPastItsLimitCanBeChangedButNotGrown(t *testing.T) {
	a, large := newAPI(t, storetest.Options(t)), `"`+strings.Repeat("x", 40<<10)+`"`
	value := json.RawMessage(large)
	patch := "PATCH /v1/contacts/" + a.calledBy("+14155550101", record.Userdata{"a": value, "plan": json.RawMessage(`"gold"`)}, record.Userdata{"b": value}, record.Userdata{"c": value})
	a.expect(200, patch, `{"userdata":{"plan":"free"}}`)
	if kept := a.expect(200, patch, `{"userdata":{"c":null}}`).Get("userdata|@keys").Raw; kept != `["a","b","plan"]` {
		t.Errorf("the contact has %s", kept)
	}
	a.expect(422, patch, `{"userdata":{"more":1}}`)
	a.expect(200, patch, `{"userdata":{"b":null,"more":1}}`)
	a.expect(422, patch, `{"userdata":{"b":`+large+`}}`)
}
