//go:build interop

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"offhook/internal/audio"
	"offhook/internal/caller"
)

// A step is a part of a sipp scenario, in its XML.
type step = string

// SIPpCalls has sipp call a user at an address, from firstCaller. It ends well only if all goes as written.
func (s *scene) SIPpCalls(user, address string, steps ...step) *program {
	s.Helper()
	return s.sipp(reservePorts(s.T).Low, steps, address, "-s", user, "-key", "caller", firstCaller, "-auth_uri", user+"@"+address)
}

// SIPpAnswers has sipp wait for one call, and returns where. An INVITE that comes before it listens is repeated.
func (s *scene) SIPpAnswers(steps ...step) (sipp *program, address string) {
	s.Helper()
	port := reservePorts(s.T).Low
	return s.sipp(port, steps), loopback(port)
}

func (s *scene) sipp(port int, steps []step, args ...string) *program {
	s.Helper()
	// sipp refuses a variable that is named only once.
	scenario := `<?xml version="1.0" encoding="UTF-8"?>` + "\n<scenario name=\"test\">\n" + strings.Join(steps, "\n") + "\n" +
		`<Reference variables="match"/>` + "\n</scenario>\n"
	return s.Start(map[string]string{"call.xml": scenario, "say.ulaw": string(audio.PCMU.Encode(nil, monologue()))}, "sipp", append(args,
		"-sf", "call.xml", "-m", "1", "-nostdin", "-trace_msg", "-au", account.Username, "-ap", account.Password, "-bind_local",
		"-i", "127.0.0.1", "-p", strconv.Itoa(port), "-ci", "127.0.0.1", "-cp", strconv.Itoa(port+1), "-mi", "127.0.0.1", "-mp", strconv.Itoa(port+2))...)
}

const sippContact = "Contact: <sip:sipp@[local_ip]:[local_port]>"

// sdp is the last line of a message that has a description.
func sdp(version int, direction string) string {
	return fmt.Sprintf(`Content-Type: application/sdp
Content-Length: [len]

v=0
o=- 1 %d IN IP4 [local_ip]
s=-
c=IN IP4 [media_ip]
t=0 0
m=audio [rtpstream_audio_port] RTP/AVP 0
a=rtpmap:0 PCMU/8000
a=%s`, version, direction)
}

func sends(repeated bool, lines ...string) step {
	text, attributes := strings.Join(lines, "\n"), ""
	if !strings.Contains(text, "Content-Length") {
		text += "\nContent-Length: 0"
	}
	if repeated {
		attributes = ` retrans="500"`
	}
	return fmt.Sprintf("<send%s><![CDATA[\n%s\n\n]]></send>", attributes, text)
}

func sendsRequest(method, uri, toTag, branch string, seq int, lines ...string) step {
	return sends(method != "ACK", slices.Concat([]string{
		method + " " + uri + " SIP/2.0",
		"Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=" + branch,
		"From: <sip:[caller]@[local_ip]>;tag=[pid]",
		"To: <sip:[service]@[remote_ip]>" + toTag,
		"Call-ID: [call_id]", fmt.Sprint("CSeq: ", seq, " ", method), "Max-Forwards: 70", sippContact,
	}, lines)...)
}

const sippCalled = "sip:[service]@[remote_ip]:[remote_port]"

func inviteBranch(seq int) string { return fmt.Sprint("z9hG4bK-[pid]-invite-", seq) }

// invites sends an INVITE that is not in a dialog.
func invites(seq int, lines ...string) step {
	return sendsRequest("INVITE", sippCalled, "", inviteBranch(seq), seq, lines...) + "\n" + mayGet(100)
}

// acksRefusal ends the transaction that invites began.
func acksRefusal(seq int) step {
	return sendsRequest("ACK", sippCalled, "[peer_tag_param]", inviteBranch(seq), seq)
}

// requests sends a request in the caller's dialog.
func requests(method string, seq int, lines ...string) step {
	return sendsRequest(method, "[next_url]", "[peer_tag_param]", "[branch]", seq, append([]string{"[routes]"}, lines...)...)
}

// responds answers the last request, which is in a dialog.
func responds(status string) step {
	return sends(false, "SIP/2.0 "+status, "[last_Via:]", "[last_From:]", "[last_To:]", "[last_Call-ID:]", "[last_CSeq:]")
}

// getsInvite takes an INVITE, and keeps what respondsToInvite and hangsUpAsCallee need of it.
func getsInvite(checks ...string) step {
	for _, header := range []string{"Via", "From", "To", "CSeq"} {
		checks = append(checks, keeps(header))
	}
	return gets("INVITE", checks...)
}

// respondsToInvite answers the last INVITE, whatever has come since.
func respondsToInvite(status string, lines ...string) step {
	return sends(false, append([]string{
		"SIP/2.0 " + status, "Via:[$Via]", "From:[$From]", "To:[$To];tag=[pid]", "Call-ID: [call_id]", "CSeq:[$CSeq]", sippContact,
	}, lines...)...)
}

func hangsUpAsCallee() step {
	return sends(true, "BYE [next_url] SIP/2.0", "Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]",
		"From:[$To];tag=[pid]", "To:[$From]", "Call-ID: [call_id]", "CSeq: 1 BYE", "Max-Forwards: 70") + "\n" + gets("200")
}

// gets takes a request by its method, or a response by its status.
func gets(what string, checks ...string) step {
	kind := "request"
	if _, err := strconv.Atoi(what); err == nil {
		kind = "response"
	}
	// Without a check there is nothing to assign the scenario's one variable.
	return fmt.Sprintf(`<recv %s="%s" rrs="true" auth="%t"><action>%s</action></recv>`, kind, what, what == "401", has("SIP/2.0")+strings.Join(checks, ""))
}

func mayGet(status int) step { return fmt.Sprintf(`<recv response="%d" optional="true"/>`, status) }

// has fails the call unless the message matches a POSIX pattern.
func has(pattern string) string {
	return fmt.Sprintf(`<ereg regexp="%s" search_in="msg" check_it="true" assign_to="match"/>`, strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(pattern))
}

// keeps puts a header's value in the variable of its name.
func keeps(header string) string {
	return fmt.Sprintf(`<ereg regexp=".*" search_in="hdr" header="%s:" check_it="true" assign_to="%[1]s"/>`, header)
}

func pauses(length time.Duration) step {
	return fmt.Sprintf(`<pause milliseconds="%d"/>`, length.Milliseconds())
}

const startsMonologue step = `<nop><action><exec rtp_stream="say.ulaw,1,0"/></action></nop>`

func saysMonologue() step {
	return startsMonologue + "\n" + pauses(time.Duration(len(monologue()))*time.Second/caller.Rate)
}

// connects places a call that is answered with no more ado.
func connects(checks ...string) step {
	return strings.Join([]step{invites(1, sdp(1, "sendrecv")), gets("200", checks...), requests("ACK", 1)}, "\n")
}

func hangsUp(seq int) step { return requests("BYE", seq) + "\n" + gets("200") }
