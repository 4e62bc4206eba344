package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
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

func TestNumberFiltersReadEveryCountryOfTheTenant(t *testing.T) {
	a := newAPI(t, storetest.Options(t)).withAgent()
	a.expect(200, "PUT /v1/trunks/berlin", `{"region":"DE"}`)
	a.expect(200, "PUT /v1/trunks/london", `{"region":"GB"}`)
	a.expect(200, "PUT /v1/numbers/+14155550100", `{"trunk_id":"t","agent_id":"a"}`) // its trunk has no region
	for _, number := range []string{"+493023125000", "+442079460001", "+14155550101", "+442079460002", "+492079460002", "204", "5550199"} {
		a.calledBy(number)
	}
	for filter, field := range map[string]string{"calls?from_number": "from_number", "calls?to_number": "to_number", "contacts?number": "their_number"} {
		route := "GET /v1/" + filter + "="
		for spelled, want := range map[string]string{
			"030 23125000": "+493023125000", "020 7946 0001": "+442079460001", "(415) 555-0101": "+14155550101", "020 7946 0003": "",
			"+44 20 7946 0002": "+442079460002", " 442079460002": "+442079460002", "00492079460002": "+492079460002", "204": "204", "5550199": "5550199",
		} {
			items := a.expect(200, route+url.QueryEscape(spelled), "").Get("items")
			if got := items.Get("0." + field).String(); got != want || len(items.Array()) > 1 {
				t.Errorf("%s%s: got %q of %d, want %q", route, spelled, got, len(items.Array()), want)
			}
		}
		if detail := a.expect(422, route+"02079460002", "").Get("detail").Str; !strings.Contains(detail, "+442079460002 or +492079460002") {
			t.Errorf("%s: digits that two people share: %s", route, detail)
		}
	}
}
