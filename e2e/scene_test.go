package e2e

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/client"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// Two callers' numbers.
const (
	firstCaller  = "+14155550101"
	secondCaller = "+14155550102"
)

// A scene is a node of one test's own, with an agent on launch.Number and providers that answer
// at once. Its verbs fail the test when they cannot do what they say.
type scene struct {
	*testing.T
	Node *launch.Node
	*fake.Providers

	patience time.Duration // for any one thing that must happen
}

// An edit changes the agent from launch.Agent.
type edit func(*configs.AgentConfig)

// newScene marks the test parallel. Its model says acknowledgement to everything.
func newScene(t *testing.T, edits ...edit) *scene {
	t.Helper()
	return newSceneWith(t, nil, edits...)
}

// newSceneWith is newScene with more arguments for serve.
func newSceneWith(t *testing.T, args []string, edits ...edit) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{T: t, patience: 20 * time.Second}
	var err error
	s.Providers, err = fake.Start(fake.Delays{})
	s.Check(err)
	t.Cleanup(s.Close)
	s.Script(nil)
	s.Node, err = launch.Start(t.Context(), launch.Options{Executable: binary, Dir: t.TempDir(), Calls: 14, Args: args})
	s.Check(err)
	t.Cleanup(func() {
		s.Node.Close()
		if t.Failed() {
			t.Logf("the node's log:\n%s", s.Node.Log())
		}
	})
	s.Check(s.Node.Provision(s.Soon(), s.URL, agentWith(edits)))
	return s
}

func agentWith(edits []edit) configs.AgentConfig {
	agent := launch.Agent()
	for _, change := range edits {
		change(&agent)
	}
	return agent
}

// Soon returns a context that ends when patience runs out.
func (s *scene) Soon() context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), s.patience)
	s.Cleanup(cancel)
	return ctx
}

// Check ends the test at an error.
func (s *scene) Check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Want ends the test unless a condition holds.
func (s *scene) Want(holds bool, format string, args ...any) {
	s.Helper()
	if !holds {
		s.Fatalf(format, args...)
	}
}

// Eventually waits for a condition to hold.
func (s *scene) Eventually(what string, holds func() bool) {
	s.Helper()
	for ctx := s.Soon(); !holds(); time.Sleep(25 * time.Millisecond) {
		s.Want(ctx.Err() == nil, "waited in vain until %s", what)
	}
}

// API makes a request that must succeed.
func (s *scene) API(method, path string, body, out any, headers ...string) {
	s.Helper()
	err := s.Node.Do(s.Soon(), method, path, body, out, headers...)
	s.Want(err == nil, "%s %s: %v", method, path, err)
}

// Refused makes a request that must fail with a status, and returns the reason.
func (s *scene) Refused(status int, method, path string, body any, headers ...string) string {
	s.Helper()
	err := s.Node.Do(s.Soon(), method, path, body, nil, headers...)
	problem, ok := errors.AsType[*client.Problem](err)
	s.Want(ok && problem.Status == status, "%s %s: got %v, want %d", method, path, err, status)
	return problem.Error()
}

// Publish saves and publishes an agent. The one on the number is launch.AgentID.
func (s *scene) Publish(id string, edits ...edit) {
	s.Helper()
	s.Check(s.Node.Publish(s.Soon(), id, agentWith(edits)))
}

// An announcement is the body of POST /v1/sip/calls/inbound.
type announcement struct {
	From      string            `json:"caller_number"`
	To        string            `json:"called_did"`
	AgentID   string            `json:"agent_id,omitempty"`
	Variables map[string]string `json:"dynamic_variables,omitempty"`
	Metadata  any               `json:"metadata,omitempty"`
	Userdata  any               `json:"userdata,omitempty"`
}

// Announce announces a call to launch.Number and returns its id.
func (s *scene) Announce(call announcement) string {
	s.Helper()
	call.To = launch.Number
	var created struct {
		CallID string `json:"call_id"`
	}
	s.API("POST", "/v1/sip/calls/inbound", call, &created)
	return created.CallID
}

// Find waits for a call that matches to be listed, and returns its id.
func (s *scene) Find(match func(record.CallSummary) bool) string {
	s.Helper()
	var page struct{ Items []record.CallSummary }
	s.Eventually("the call is listed", func() bool {
		page.Items = nil
		s.API("GET", "/v1/calls", nil, &page)
		return slices.ContainsFunc(page.Items, match)
	})
	return page.Items[slices.IndexFunc(page.Items, match)].ID
}

// Record waits until a call's record meets a condition, and returns it.
func (s *scene) Record(id string, ready func(record.Call) bool) record.Call {
	s.Helper()
	for ctx := s.Soon(); ; time.Sleep(25 * time.Millisecond) {
		var call record.Call
		s.API("GET", "/v1/calls/"+id, nil, &call)
		if ready(call) {
			return call
		}
		s.Want(ctx.Err() == nil, "the record stayed at %+v", call)
	}
}

func ended(call record.Call) bool { return call.Status == record.Ended }

// said returns the texts of one role in a call's timeline.
func said(call record.Call, role record.Role) (texts []string) {
	for _, entry := range call.Timeline {
		if entry.Role == role {
			texts = append(texts, entry.Text)
		}
	}
	return texts
}

const acknowledgement = "Very well."

// replies are what the model does when its last message is a text: the caller's words or a tool's result.
type replies map[string]fake.Reply

// Script sets the model's replies. To anything else it says acknowledgement.
func (s *scene) Script(script replies) {
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if reply, ok := script[string(chat.Last().Content)]; ok || chat.ResponseFormat != nil {
			return reply
		}
		return fake.Reply{Say: acknowledgement}
	})
}

// An endpoint is a server of the user's: a tool, a hook or a webhook receiver.
type endpoint struct {
	URL string

	mu       sync.Mutex
	requests []request
}

type request struct {
	*http.Request
	Body []byte
}

// Endpoint starts a server that gives every request one JSON answer.
func (s *scene) Endpoint(status int, answer string) *endpoint {
	e := &endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.mu.Lock()
		e.requests = append(e.requests, request{r, body})
		e.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	s.Cleanup(server.Close)
	e.URL = server.URL
	return e
}

// Requests returns what the endpoint has received.
func (e *endpoint) Requests() []request {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}
