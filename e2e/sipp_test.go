//go:build interop

package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/record"
)

func TestInteropSIPpCalls(t *testing.T) {
	t.Parallel()
	const timer, granted = "Supported: timer\nSession-Expires: 90;refresher=uac", "Session-Expires: 90;refresher=uac"
	offer := sdp(1, "sendrecv")
	for name, c := range map[string]struct {
		arrange func(*scene)
		steps   []step
	}{
		"hold and a late offer": {steps: []step{
			connects(), pauses(3 * time.Second),
			requests("INVITE", 2, sdp(2, "sendonly")), mayGet(100), gets("200", has("a=recvonly")), requests("ACK", 2),
			pauses(time.Second / 2),
			requests("INVITE", 3), mayGet(100), gets("200", has("a=sendrecv"), has("telephone-event")), requests("ACK", 3, sdp(3, "sendrecv")),
			saysMonologue(), hangsUp(4),
		}},
		"session timer": {steps: []step{
			invites(1, "Supported: timer", "Session-Expires: 60", offer), gets("422", has("Min-SE: 90")), acksRefusal(1),
			invites(2, timer, offer), gets("200", has(granted), has("Require: timer")), requests("ACK", 2),
			requests("UPDATE", 3, timer), gets("200", has(granted), has("Content-Length: 0")),
			requests("INVITE", 4, timer, offer), mayGet(100), gets("200", has(granted), has("m=audio")), requests("ACK", 4),
			saysMonologue(), hangsUp(5),
		}},
		"digest": {func(s *scene) { s.API("PUT", trunkPath, configs.Trunk{InboundAuth: account}, nil) }, []step{
			invites(1, offer), gets("401"), acksRefusal(1),
			invites(2, "[authentication]", offer), gets("200"), requests("ACK", 2),
			saysMonologue(), hangsUp(3),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if c.arrange != nil {
				c.arrange(s)
			}
			s.SIPpCalls(launch.Number, s.Node.SIP, c.steps...).Wait()
			s.wantMonologueAnswered()
		})
	}
}

func TestInteropSIPpAcknowledgesOurRinging(t *testing.T) {
	s := newScene(t)
	// The node rings for as long as an admission hook takes.
	ringing, answer := context.WithCancel(t.Context())
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-ringing.Done()
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(hook.Close)
	defer answer()
	s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: hook.URL}, nil)
	sipp := s.SIPpCalls(launch.Number, s.Node.SIP,
		invites(1, "Require: 100rel", sdp(1, "sendrecv")), gets("180", has("Require: 100rel"), keeps("RSeq")),
		requests("PRACK", 2, "RAck:[$RSeq] 1 INVITE"), gets("200", has("CSeq: 2 PRACK")),
		gets("200", has("CSeq: 1 INVITE")), requests("ACK", 1),
		saysMonologue(), hangsUp(3))
	sipp.AwaitOutput("SIP/2.0 200")
	answer()
	sipp.Wait()
	s.wantMonologueAnswered()
}

func TestInteropSIPpAnswers(t *testing.T) {
	t.Parallel()
	answer := sdp(1, "sendrecv")
	talks := []step{respondsToInvite("200 OK", answer), gets("ACK"), saysMonologue(), hangsUpAsCallee()}
	for name, steps := range map[string][]step{
		"reliable early media": {
			getsInvite(has("Supported:[^[:cntrl:]]*100rel")),
			respondsToInvite("183 Session Progress", "Require: 100rel", "RSeq: 7", answer),
			gets("PRACK", has("^PRACK sip:sipp@"), has("RAck: 7 1 INVITE")), responds("200 OK"),
			// The answer was in the 183, and need not come again (RFC 3262 §5).
			respondsToInvite("200 OK"), gets("ACK"), saysMonologue(), hangsUpAsCallee(),
		},
		"proxy challenge": append([]step{
			getsInvite(has("CSeq: 1 INVITE")),
			respondsToInvite("407 Proxy Authentication Required", `Proxy-Authenticate: Digest realm="carrier", nonce="4f2a", qop="auth"`), gets("ACK"),
			getsInvite(has("CSeq: 2 INVITE"), has("Proxy-Authorization: Digest .*4f2a")),
		}, talks...),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, func(c *configs.AgentConfig) { c.Voicemail.Action = configs.NoDetection })
			s.dialSIPp(steps...)
			s.wantMonologueAnswered()
		})
	}
	t.Run("busy", func(t *testing.T) {
		s := newScene(t)
		s.wantEnd(s.dialSIPp(getsInvite(), respondsToInvite("180 Ringing"), respondsToInvite("486 Busy Here"), gets("ACK")), record.DialBusy)
	})
}

// dialSIPp places a call that sipp takes to the end of its steps, and returns the call's id.
func (s *scene) dialSIPp(steps ...step) string {
	s.Helper()
	sipp, address := s.SIPpAnswers(steps...)
	s.API("PUT", trunkPath, configs.Trunk{Address: address, OutboundAuth: account}, nil)
	id := s.Place(call.OutboundRequest{})
	sipp.Wait()
	return id
}
