package e2e

import (
	"database/sql"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"offhook/api"
	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
	"offhook/store/storetest"
)

func sharing(database string) []string {
	return []string{"--database", database, "--secret-key", "a secret key that all the nodes have"}
}

// newPair returns the scenes of two nodes on one database.
func newPair(t *testing.T, edits ...edit) (a, b *scene) {
	t.Helper()
	database := storetest.Postgres(t)
	a = newSceneWith(t, sharing(database), edits...)
	return a, a.Beside(database)
}

// Beside returns the scene with another node in place of its own.
func (s *scene) Beside(database string) *scene {
	s.Helper()
	other := *s
	node, err := launch.Start(s.Context(), launch.Options{Executable: binary, Dir: s.TempDir(), Calls: 14, Args: sharing(database)})
	s.Check(err)
	s.Cleanup(func() {
		if node.Close(); s.Failed() {
			s.Logf("the other node's log:\n%s", node.Log())
		}
	})
	other.Node = node
	return &other
}

// Stop drains the node and waits until it has gone.
func (s *scene) Stop() {
	s.Helper()
	s.Check(s.Node.Signal(syscall.SIGTERM))
	status, err := s.Node.Wait(s.Soon())
	s.Want(err == nil && status == 0, "the node exited with %d, %v", status, err)
}

// endings returns the records that a receiver got with call.ended, by SIP Call-ID, less repeated deliveries.
func (s *scene) endings(receiver *endpoint) map[string][]record.Call {
	s.Helper()
	calls, seen := map[string][]record.Call{}, map[string]bool{}
	for _, r := range receiver.Requests() {
		var event struct {
			Type string
			Data record.Call
		}
		// A node that is killed may have sent only half of a request.
		if id := r.Header.Get("Webhook-Id"); json.Unmarshal(r.Body, &event) == nil && event.Type == record.CallEnded && !seen[id] {
			seen[id], calls[event.Data.SIPCallID] = true, append(calls[event.Data.SIPCallID], event.Data)
		}
	}
	return calls
}

func (s *scene) receiveEndings() *endpoint {
	s.Helper()
	receiver := s.Endpoint(http.StatusOK, "{}")
	s.API("PUT", "/v1/webhooks/crm", configs.Webhook{URL: receiver.URL, Events: []string{record.CallEnded}}, nil)
	return receiver
}

func TestClusterControlReachesTheNodeThatHasTheCall(t *testing.T) {
	const notice = "We close soon."
	a, b := newPair(t)
	p := b.Call(firstCaller)
	id := p.ID()
	control, asked := "/v1/sip/calls/"+id, time.Now()
	a.API("POST", control+"/say", api.Words{Text: notice}, nil)
	p.Hear(asked, notice)
	a.API("POST", control+"/dtmf", api.Keys{Digits: "1"}, nil)
	why := a.Refused(422, "POST", control+"/transfer", call.TransferRequest{Name: "nobody"})
	a.Want(strings.Contains(why, "no transfer called"), "the refusal is %s", why)
	a.Want(len(a.Signalling(id)) > 0, "the live call has no SIP messages")
	a.API("POST", control+"/hangup", nil, nil)
	a.Want(p.AwaitHangup().EndReason == record.APIHangup, "the call ended for another reason")
	a.Refused(409, "POST", control+"/hangup", nil)

	p = b.Call(secondCaller)
	live := a.Record(p.ID(), func(record.Call) bool { return true })
	a.API("DELETE", "/v1/contacts/"+live.ContactID, nil, nil)
	_, err := p.AwaitRequest(a.Soon(), "BYE")
	a.Check(err)
	b.Refused(404, "GET", "/v1/calls/"+live.ID, nil)
}

func TestClusterWaitingCallsOutliveTheNodeThatMadeThem(t *testing.T) {
	a, b := newPair(t)
	id := a.Announce(announcement{From: firstCaller, Variables: map[string]string{"name": "Ada"}})
	var tab api.BrowserCall
	a.API("POST", "/v1/sip/calls/browser", call.BrowserRequest{AgentID: launch.AgentID}, &tab)
	a.Stop()
	claimed := b.Call(firstCaller).End()
	b.Want(claimed.ID == id && claimed.Variables["name"] == "Ada" && claimed.EndReason == record.UserHangup, "the record is %+v", claimed)
	b.Want(b.Call(firstCaller).End().ID != id, "the announcement was claimed twice")
	b.joinAndLeave(tab)
}

// joinAndLeave has a browser hear a call's greeting and hang up, with this node for its signalling.
func (s *scene) joinAndLeave(tab api.BrowserCall) {
	s.Helper()
	browser, err := caller.OpenBrowser()
	s.Check(err)
	defer browser.Close()
	dialled := time.Now()
	s.Check(browser.Dial(s.Soon(), "http://"+s.Node.HTTP+"/v1/whip/"+tab.CallID, tab.Token))
	_, err = browser.AwaitSound(s.Soon(), dialled)
	s.Check(err)
	s.Check(browser.Hangup(s.Soon()))
	left := s.Record(tab.CallID, ended)
	s.Want(left.EndReason == record.UserHangup, "the record is %+v", left)
}

func TestClusterBrowsersAndThreadsUseAnyNode(t *testing.T) {
	a, b := newPair(t)
	var tab api.BrowserCall
	a.API("POST", "/v1/sip/calls/browser", call.BrowserRequest{AgentID: launch.AgentID}, &tab)
	b.joinAndLeave(tab)

	a.Publish(textAgent, inText)
	b.Eventually("the agent is published here", func() bool {
		var agent configs.Agent
		return b.Node.Do(b.Soon(), "GET", "/v1/agents/"+textAgent, nil, &agent) == nil && agent.PublishedVersion == 1
	})
	first, second := a.Write("ada", askHours, nil), b.Write("ada", askParking, nil)
	a.Want(first.ID == second.ID, "the thread has the windows %s and %s", first.ID, second.ID)
	a.Stop()
	third := b.Write("ada", "And on Sundays?", nil)
	told := b.Chat("And on Sundays?").String()
	b.Want(third.ID != first.ID && strings.Contains(told, askParking), "in the next window the model was told:\n%s", told)
}

func TestClusterCountsLinesAndClosesALostNodesCalls(t *testing.T) {
	const speech = "We are open from nine to five on all days of the week but one, and we would be glad to see you on any of them, rain or shine, alone or with all of your friends."
	a, b := newPair(t)
	a.patience = time.Minute
	a.Script(replies{askHours: {Say: speech}})
	receiver := a.receiveEndings()
	b.API("PUT", "/v1/trunks/"+launch.TrunkID, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, Region: "US", MaxCalls: 1}, nil)
	p := b.Call(firstCaller)
	p.HearStart(p.Speak(fake.Phrase(askHours)).End, speech[:60])
	a.Phone(caller.Options{Number: secondCaller}).Refused(503, launch.Number)
	b.Node.Kill()

	a.Eventually("the call is reported", func() bool { return len(a.endings(receiver)[p.CallID()]) > 0 })
	lost := a.endings(receiver)[p.CallID()][0]
	last := lost.Timeline[len(lost.Timeline)-1]
	a.Want(lost.EndReason == record.NodeLost && slices.Equal(said(lost, record.User), []string{askHours}), "the record is %+v", lost)
	a.Want(last.Interrupted && strings.HasPrefix(last.Text, "We are open") && strings.HasPrefix(speech, last.Text), "the reply that was cut is %+v", last)
	a.Record(lost.ID, func(call record.Call) bool {
		return call.Analysis != nil && call.Analysis.Status != record.AnalysisPending
	})
	a.Eventually("the lost call's line is free", func() bool {
		return a.Phone(caller.Options{Number: secondCaller}).Dial(a.Soon(), launch.Number) == nil
	})
}

func TestClusterNodeRunsOnASchemaOneMigrationNewer(t *testing.T) {
	database := storetest.Postgres(t)
	running := newSceneWith(t, sharing(database))
	receiver := running.receiveEndings()
	before := running.Call(firstCaller)
	db, err := sql.Open("pgx", database)
	running.Check(err)
	defer db.Close()
	for _, statement := range []string{
		`ALTER TABLE calls ADD COLUMN newer TEXT NOT NULL DEFAULT ''`, `ALTER TABLE entries ADD COLUMN newer TEXT NOT NULL DEFAULT ''`,
		`ALTER TABLE nodes ADD COLUMN newer TEXT`, `ALTER TABLE river_job ADD COLUMN newer TEXT`, `CREATE TABLE newer (id TEXT)`,
		`INSERT INTO resources (tenant_id, kind, id, body) VALUES ('default', 'newer', 'one', '{}')`,
		`INSERT INTO goose_db_version (version_id, is_applied) SELECT max(version_id) + 1, true FROM goose_db_version`,
		`INSERT INTO river_migration (line, version) SELECT 'main', max(version) + 1 FROM river_migration`,
	} {
		_, err = db.ExecContext(t.Context(), statement)
		running.Check(err)
	}
	before.End()
	running.Stop()
	started := running.Beside(database)
	after := started.Call(secondCaller)
	after.End()
	started.Eventually("both calls are reported", func() bool { return len(started.endings(receiver)) == 2 })
}
