package api_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

const (
	owned       = "owned" // the id of each of the owner's resources
	ownedNumber = "+14155550100"
	private     = "zanzibar" // a word in what the owner holds
)

// tenant creates a tenant, and returns the Authorization header of a full key of its own.
func (a *testAPI) tenant(id, settings string) string {
	a.t.Helper()
	a.expect(200, "PUT /v1/tenants/"+id, settings)
	return a.keyOf(id, `{"name":"k","scope":"full"}`)
}

func (a *testAPI) keyOf(tenant, terms string) string {
	a.t.Helper()
	return "Bearer " + a.expect(201, "POST /v1/tenants/"+tenant+"/keys", terms).Get("secret").Str
}

// expectAs is expect with another key.
func (a *testAPI) expectAs(key string, status int, route, body string) gjson.Result {
	a.t.Helper()
	response := a.send(key, route, body)
	if response.Code != status {
		a.t.Fatalf("%s: got %d %s, want %d", route, response.Code, response.Body, status)
	}
	return gjson.Parse(response.Body.String())
}

// furnishedTenant creates the tenant owner with one of everything, and returns its key and the
// ids. The last is that of a live call.
func (a *testAPI) furnishedTenant() (key string, ids []string) {
	key = a.tenant("owner", `{"numbers":["+1415555"]}`)
	for _, put := range [][2]string{
		{"providers/p", `{"type":"openai","base_url":"` + a.providerURL + `"}`},
		{"providers/owned", `{"type":"openai","base_url":"` + a.providerURL + `"}`},
		{"agents/owned", voiceAgent(private)},
		{"trunks/owned", `{"address":"127.0.0.1:9"}`},
		{"numbers/" + ownedNumber, `{"trunk_id":"owned","agent_id":"owned"}`},
		{"webhooks/owned", `{"url":"` + a.providerURL + `","events":["call.handoff"]}`},
		{"secrets/owned", `{"value":"` + private + `"}`},
		{"retention", `{"call_days":30}`},
	} {
		a.expectAs(key, 200, "PUT /v1/"+put[0], put[1])
	}
	a.expectAs(key, 200, "POST /v1/agents/owned/publish", "")
	spare := a.expectAs(key, 201, "POST /v1/keys", `{"name":"`+private+`","scope":"read"}`).Get("id").Str

	now := record.Now()
	contact := record.Contact{ID: record.NewID("contact"), Tenant: "owner", Identity: record.Identity{Key: private}}
	call := record.Call{CallSummary: record.CallSummary{
		ID: record.NewID("call"), Tenant: "owner", Node: a.db.Node, Direction: record.Inbound, Status: record.Ended, AgentID: owned, AgentVersion: 1,
		ContactID: contact.ID, ConversationID: record.NewID("conv"), CreatedAt: now, AnsweredAt: now, EndedAt: now,
	}}
	delivery := record.Delivery{ID: record.NewID("msg"), Tenant: "owner", WebhookID: owned, CallID: call.ID, Status: record.Delivered, CreatedAt: now}
	err := a.db.Write(a.t.Context(), func(ctx context.Context, tx store.Tx) error {
		_, callErr := tx.SaveCall(ctx, &call)
		_, deliveryErr := tx.AddDelivery(ctx, delivery, private)
		return errors.Join(callErr, deliveryErr, tx.SaveContact(ctx, contact, &call.CallSummary), tx.SaveEntry(ctx, call.ID, record.Entry{Text: private}),
			tx.AddRecording(ctx, store.Recording{CallID: call.ID, Tenant: "owner", Node: a.db.Node, Stage: store.OnDisk}),
			os.MkdirAll(filepath.Dir(a.db.RecordingPath(call.ID)), 0o700), os.WriteFile(a.db.RecordingPath(call.ID), []byte(private), 0o600))
	})
	if err != nil {
		a.t.Fatal(err)
	}
	live := a.expectAs(key, 201, "POST /v1/sip/calls/browser", `{"agent_id":"owned"}`).Get("call_id").Str
	return key, []string{call.ID, owned, ownedNumber, spare, contact.ID, call.ConversationID, delivery.ID, live}
}

func TestDeletingATenantLeavesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options).withAgent()
		key, ids := a.furnishedTenant()
		a.expectAs(key, 201, "POST /v1/sip/calls/outbound", `{"from_number":"`+ownedNumber+`","destination_number":"+14155550111"}`)
		a.expect(409, "DELETE /v1/tenants/default", "")
		if refusal := a.expect(409, "DELETE /v1/tenants/owner", ""); !strings.Contains(refusal.Raw, "live calls") {
			t.Errorf("got %s", refusal)
		}
		live := ids[len(ids)-1]
		a.expectAs(key, 204, "POST /v1/sip/calls/"+live+"/hangup", "")
		a.send(key, "GET /v1/calls/"+live+"/events", "") // returns once it has ended
		a.expect(204, "DELETE /v1/tenants/owner", "")

		a.expectAs(key, 401, "GET /v1/calls", "")
		a.expect(404, "POST /v1/tenants/owner/keys", `{"name":"k","scope":"full"}`)
		a.expect(200, "PUT /v1/numbers/"+ownedNumber, `{"trunk_id":"t","agent_id":"a"}`)
		if _, err := os.Stat(a.db.RecordingPath(ids[0])); err == nil {
			t.Error("the recording is still on disk")
		}
		tables := `SELECT m.name FROM sqlite_master m JOIN pragma_table_info(m.name) c WHERE m.type = 'table' AND c.name = 'tenant_id'`
		if options.Database != "" {
			tables = `SELECT table_name FROM information_schema.columns WHERE column_name = 'tenant_id'`
		}
		for _, table := range a.column(tables) {
			query := `SELECT tenant_id FROM ` + table + ` WHERE tenant_id = 'owner'`
			if table == "recordings" { // a deleted one keeps its ids until the upkeep has looked in the bucket too
				query += ` AND deleted = 0`
			}
			if left := a.column(query); left != nil {
				t.Errorf("%s keeps %d of its rows", table, len(left))
			}
		}
		if left := a.column(`SELECT text FROM entries`); left != nil {
			t.Errorf("entries keeps %q", left)
		}
		if logged := a.expect(200, "GET /v1/audit?subject=owner", "").Get("items.#.action").Raw; logged != `["tenant.delete","tenant.create"]` {
			t.Errorf("the operator's log has %s", logged)
		}
	})
}

func (a *testAPI) column(query string) (values []string) {
	err := a.db.Write(a.t.Context(), func(ctx context.Context, tx store.Tx) error {
		rows, err := tx.SQL.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			values = append(values, "")
			err = errors.Join(err, rows.Scan(&values[len(values)-1]))
		}
		return errors.Join(err, rows.Err())
	})
	if err != nil {
		a.t.Fatal(err)
	}
	return values
}

func TestEachTenantLimitNamesItself(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	key, _ := a.furnishedTenant()
	const outbound = `{"from_number":"` + ownedNumber + `","destination_number":"+14155550111"}`
	for _, c := range []struct {
		limits, route, body, detail string
		status                      int
	}{
		{`"max_queued_calls":3`, "POST /v1/sip/calls/outbound", outbound, "limit of 3 queued calls", 429},
		{`"attempts_per_second":1`, "POST /v1/sip/calls/browser", `{"agent_id":"owned"}`, "limit of 1 call attempts a second", 429},
		{`"attempts_per_second":1`, "POST /v1/chat", `{"agent_id":"none","message":"hello"}`, "limit of 1 call attempts a second", 429},
		{`"requests_per_second":1`, "GET /v1/agents", "", "limit of 1 requests a second", 429},
		{`"max_resources":7`, "PUT /v1/trunks/eighth", `{}`, "limit of 7 resources", 409},
	} {
		a.expect(200, "PUT /v1/tenants/owner", `{"limits":{`+c.limits+`}}`)
		response := a.send(key, c.route, c.body)
		for tries := 0; response.Code != c.status && tries < 100; tries++ {
			response = a.send(key, c.route, c.body)
		}
		header := response.Header()
		if !strings.Contains(response.Body.String(), c.detail) || (header.Get("Retry-After") != "") != (c.status == 429) || header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: got %d %v %s", c.limits, response.Code, header, response.Body)
		}
		a.expect(200, "GET /v1/agents", "")
	}
	if queued := a.expectAs(key, 200, "GET /v1/calls?direction=outbound", "").Get("items.#").Int(); queued != 3 {
		t.Errorf("%d calls are queued, want 3", queued)
	}
	a.expectAs(key, 200, "PUT /v1/secrets/owned", `{"value":"a replacement needs no room"}`)
}

func TestWhatIsTheOperatorsToGive(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	key, _ := a.furnishedTenant()
	for _, c := range [][3]string{
		{"numbers/+14155560100", `{"trunk_id":"owned","agent_id":"owned"}`, "has not been given"},
		{"providers/x", `{"type":"local"}`, "local_models"},
		{"trunks/x", `{"allowed_addresses":["0.0.0.0/0"]}`, "limit of /16"},
		{"trunks/x", `{"allowed_addresses":["2000::/31"]}`, "limit of /16"},
	} {
		if refusal := a.expectAs(key, 422, "PUT /v1/"+c[0], c[1]); !strings.Contains(refusal.Raw, c[2]) {
			t.Errorf("%s: got %s", c[0], refusal)
		}
	}
	a.expect(200, "PUT /v1/tenants/owner", `{"local_models":true}`)
	a.expectAs(key, 200, "PUT /v1/providers/x", `{"type":"local"}`)
	allowed := a.db.Catalog.Provider("owner", "x")
	a.expect(200, "PUT /v1/tenants/owner", `{}`)
	if allowed == nil || a.db.Catalog.Provider("owner", "x") != nil {
		t.Error("a local provider's use does not follow local_models")
	}
	if node := a.expectAs(key, 200, "GET /v1/node", ""); node.Get("id").Exists() || node.Get("database").Exists() {
		t.Errorf("a tenant sees %s", node)
	}
}

func TestAuditLog(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options)
		key, ids := a.furnishedTenant()
		call, spare, contact := ids[0], ids[3], ids[4]
		a.expectAs(key, 422, "PUT /v1/secrets/refused", `{}`)
		a.expectAs(key, 200, "PUT /v1/secrets/tried?dry_run=true", `{"value":"x"}`)
		a.expectAs(key, 204, "DELETE /v1/secrets/owned", "")
		a.expectAs(key, 204, "DELETE /v1/keys/"+spare, "")
		a.expectAs(key, 200, "GET /v1/contacts/"+contact+"/export", "")
		if exports := a.expectAs(key, 200, "GET /v1/audit?subject="+contact, ""); exports.Get("items.#").Int() != 1 {
			t.Errorf("the export is logged as %s", exports)
		}
		a.expectAs(key, 204, "DELETE /v1/calls/"+call+"/recording", "")
		a.expectAs(key, 204, "DELETE /v1/calls/"+call, "")
		a.expectAs(key, 204, "DELETE /v1/contacts/"+contact, "")

		own := a.expectAs(key, 200, "GET /v1/keys", "").Get("items.0.id").Str
		var actions []string
		for _, entry := range slices.Backward(a.expectAs(key, 200, "GET /v1/audit?key_id="+own, "").Get("items").Array()) {
			actions = append(actions, entry.Get("action").Str)
		}
		const want = "provider.put provider.put agent.put trunk.put number.put webhook.put secret.put retention.put agent.publish key.create " +
			"secret.delete key.revoke contact.export recording.erase call.erase contact.erase"
		if got := strings.Join(actions, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if log := a.expectAs(key, 200, "GET /v1/audit", "").Raw; strings.Contains(log, private) || strings.Contains(log, contact) {
			t.Errorf("the log holds a secret or the erased person: %s", log)
		}
	})
}
