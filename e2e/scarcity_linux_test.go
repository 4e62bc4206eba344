package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
)

// Ration lowers one of the node's resource limits until restore is called.
func (s *scene) Ration(resource int, limit uint64) (restore func()) {
	s.Helper()
	var usual unix.Rlimit
	s.Check(unix.Prlimit(s.Node.PID(), resource, nil, &usual))
	s.Check(unix.Prlimit(s.Node.PID(), resource, &unix.Rlimit{Cur: limit, Max: usual.Max}, nil))
	return func() { s.Check(unix.Prlimit(s.Node.PID(), resource, &usual, nil)) }
}

func TestAFullDiskEndsNoCallAndLosesNoRecord(t *testing.T) {
	s := newScene(t)
	before := s.Call(firstCaller)
	restore := s.Ration(unix.RLIMIT_FSIZE, 0) // neither the database nor the log can be written
	before.Ask(askHours)
	during := s.Call(secondCaller)
	during.Ask(askHours)
	s.Check(during.Hangup(s.Soon()))
	var node struct {
		Queued int `json:"queued_writes"`
	}
	s.API("GET", "/v1/node", nil, &node)
	s.Want(node.Queued > 0, "the database was written all the same")

	restore()
	for _, call := range []record.Call{before.End(), s.Record(during.ID(), ended)} {
		s.Want(call.EndReason == record.UserHangup && slices.Equal(said(call, record.User), []string{askHours}) && len(said(call, record.Assistant)) == 2, "the record is %+v", call)
	}
}

func TestANodeAtCapacityRefusesNewCallsAlone(t *testing.T) {
	s := newScene(t)
	first := s.Call(firstCaller)
	for n := range 7 {
		s.Phone(caller.Options{Number: fmt.Sprint("+1415555011", n)}).Connect()
	}
	first.Ask(askHours)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.Node.PID()))
	s.Check(err)
	restore := s.Ration(unix.RLIMIT_NOFILE, uint64(len(open))+8)

	browse := func() *http.Response {
		request, err := http.NewRequestWithContext(s.Soon(), http.MethodPost, "http://"+s.Node.HTTP+"/v1/sip/calls/browser", strings.NewReader(`{"agent_id":"`+launch.AgentID+`"}`))
		s.Check(err)
		request.Header = http.Header{"Authorization": {"Bearer " + s.Node.Key}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		s.Check(err)
		s.Check(response.Body.Close())
		return response
	}
	s.Eventually("a browser is told to try later", func() bool {
		response := browse() //nolint:bodyclose // browse has
		return response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != ""
	})
	err = s.Phone(caller.Options{Number: secondCaller}).Dial(s.Soon(), launch.Number)
	refusal, ok := errors.AsType[*caller.Refusal](err)
	s.Want(ok && refusal.Status() == 503 && refusal.Get("Retry-After") != "", "dialling gave %v", err)
	s.Want(strings.HasPrefix(s.Ping(), "SIP/2.0 503"), "OPTIONS was not refused")
	first.Ask("Is there parking nearby?")

	restore()
	s.Eventually("OPTIONS is accepted", func() bool { return strings.HasPrefix(s.Ping(), "SIP/2.0 200") })
	s.Call(secondCaller)
}

// Ping returns the node's answer to OPTIONS.
func (s *scene) Ping() string {
	s.Helper()
	conn, err := net.Dial("udp", s.Node.SIP)
	s.Check(err)
	defer conn.Close()
	s.Check(conn.SetDeadline(time.Now().Add(s.patience)))
	id := rand.Text()
	ping := caller.Message{Start: "OPTIONS sip:" + s.Node.SIP + " SIP/2.0", Headers: []string{
		"Via: SIP/2.0/UDP " + conn.LocalAddr().String() + ";branch=z9hG4bK" + id, "Max-Forwards: 70",
		"From: <sip:proxy@127.0.0.1>;tag=" + id, "To: <sip:" + s.Node.SIP + ">", "Call-ID: " + id, "CSeq: 1 OPTIONS",
	}}
	_, err = conn.Write([]byte(ping.String()))
	s.Check(err)
	answer := make([]byte, 2048)
	n, err := conn.Read(answer)
	s.Check(err)
	return string(answer[:n])
}
