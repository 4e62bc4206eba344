package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"offhook/api"
	"offhook/call"
	"offhook/internal/record"
)

func TestCallsAreListedShownAndFollowedLive(t *testing.T) {
	startProviders(t)
	s := shell{t, startTestNode(t)}
	s.apply(chatFileAtProviders)
	say := func(who, text string) string {
		var reply api.ChatReply
		s.post("/v1/chat", call.Chat{AgentID: "a", ContactKey: who, Message: text}, &reply)
		return reply.CallID
	}
	first, second := say("one", "wipe \x1b[2J it"), say("two", "a parcel")
	for filter, want := range map[string][]string{
		"--limit=0": {second, first}, "--limit=1": {second}, "--search=wipe": {first}, "--agent=b": nil, "--direction=inbound": nil,
		"--status=pending": nil, "--end-reason=expired": nil, "--contact=c": nil, "--from=+14155550100": nil, "--to=+14155550100": nil,
	} {
		var calls []record.CallSummary
		err := json.Unmarshal([]byte(s.run("calls", "list", "--json", filter)), &calls)
		if err != nil || calls == nil || !slices.EqualFunc(calls, want, func(c record.CallSummary, id string) bool { return c.ID == id }) {
			t.Errorf("%s gave %v, %v; want %v", filter, calls, err, want)
		}
	}
	s.wantIn(s.run("calls", "list"), "DIRECTION", first, second)
	s.wantIn(s.run("calls", "show", first), "a, version 1", `user       wipe \x1b[2J it`, "assistant  Your request")
	s.wantIn(s.run("calls", "show", first, "--json"), `"text":"wipe \u001b[2J it"`)

	printed, out := io.Pipe()
	follow := s.parse(nil, "calls", "follow", first)
	follow.Stdout = out
	go func() { out.CloseWithError(follow.Run()) }()
	lines := bufio.NewScanner(printed)
	await := func(want string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), want) {
				return
			}
		}
		t.Fatalf("following ended without %q: %v", want, lines.Err())
	}
	await(`wipe \x1b[2J it`)
	say("one", "one more thing")
	await("one more thing")
	s.post("/v1/sip/calls/"+first+"/hangup", nil, nil)
	await("-- ended: api_hangup")
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("after the end: %q, %v", lines.Text(), lines.Err())
	}

	for verb, id := range map[string]string{"show": ".", "follow": "../keys"} {
		if _, err := s.try("calls", verb, id); err == nil || !strings.Contains(err.Error(), "there is no call") {
			t.Errorf("%s of no call: %v", verb, err)
		}
	}
}

// startBusyCarrier answers every INVITE with 486.
func startBusyCarrier(t *testing.T) string {
	t.Helper()
	carrier, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = carrier.Close() })
	go func() {
		for packet := make([]byte, 1<<16); ; {
			size, from, err := carrier.ReadFrom(packet)
			if err != nil {
				return
			}
			if line, rest, _ := strings.Cut(string(packet[:size]), "\r\n"); strings.HasPrefix(line, "INVITE") {
				_, _ = carrier.WriteTo([]byte("SIP/2.0 486 Busy Here\r\n"+rest), from) // the node sends it again
			}
		}
	}()
	return carrier.LocalAddr().String()
}

func TestDialPlacesOneCallAndFailsIfItIsNotAnswered(t *testing.T) {
	startProviders(t)
	s := shell{t, startTestNode(t)}
	s.apply(voiceFile + "trunks: {t: {address: '" + startBusyCarrier(t) + "'}}\nnumbers: {+14155550100: {trunk_id: t, agent_id: voice}}")
	dial := []string{"dial", "+14155550123", "--from", "+14155550100", "--var", "name=Ada; b=c, d", "--var", "n=2", "--idempotency-key", "k"}
	id := strings.TrimSpace(s.run(dial...))
	out, err := s.try(append(dial, "--follow", "--json")...)
	if err == nil || !strings.Contains(err.Error(), "not answered; it ended: dial_busy") {
		t.Errorf("got %v", err)
	}
	s.wantIn(out, `{"call_id":"`+id+"\"}\n", `{"event":"ended","call":{"id":"`+id)
	s.wantIn(s.run("calls", "show", id), "name=Ada; b=c, d\n", "n=2\n", "+14155550123")
}

func TestAShellGetsCompletions(t *testing.T) {
	for line, want := range map[string]string{
		"offhook calls fo": "follow\n", "offhook calls list --direction ou": "outbound\n", "offhook schema ap": "apply\n",
	} {
		t.Setenv("COMP_LINE", line)
		var out strings.Builder
		kongplete.Complete(kong.Must(&commands{}, append(parserOptions(t.Context()), kong.Writers(&out, &out), kong.Exit(func(int) {}))...))
		if out.String() != want {
			t.Errorf("%s: got %q, want %q", line, out.String(), want)
		}
	}
}
