package e2e

import (
	"crypto/md5" //nolint:gosec // SIP digests use it
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
)

const trunkPath = "/v1/trunks/" + launch.TrunkID

// dialWithPassword dials the agent, and again with an answer to the challenge that must come.
func (p phone) dialWithPassword(username, password string) error {
	p.s.Helper()
	uri := "sip:" + launch.Number + "@" + p.s.Node.SIP
	challenge, ok := errors.AsType[*caller.Refusal](p.Dial(p.s.Soon(), uri))
	p.s.Want(ok && (challenge.Status() == 401 || challenge.Status() == 407), "there was no challenge: %v", challenge)
	field := func(name string) string {
		return regexp.MustCompile(name + `="([^"]*)"`).FindStringSubmatch(challenge.String())[1]
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) } //nolint:gosec // as above
	response := hash(hash(username, field("realm"), password), field("nonce"), "00000001", "c", "auth", hash("INVITE", uri))
	header := map[int]string{401: "Authorization", 407: "Proxy-Authorization"}[challenge.Status()]
	return p.Dial(p.s.Soon(), uri, fmt.Sprintf(`%s: Digest username=%q, realm=%q, nonce=%q, uri=%q, response=%q, qop=auth, nc=00000001, cnonce="c"`,
		header, username, field("realm"), field("nonce"), uri, response))
}

func TestTrunkAdmitsByAddressAndPassword(t *testing.T) {
	s := newScene(t)
	fresh := func() phone { return s.Phone(caller.Options{Number: firstCaller}) }
	s.API("PUT", trunkPath, configs.Trunk{}, nil)
	fresh().Refused(403, launch.Number)

	var shown configs.Trunk
	s.API("PUT", trunkPath, configs.Trunk{InboundAuth: &configs.Credentials{Username: "pbx", Password: "sesame"}}, &shown)
	s.Want(shown.InboundAuth.Password == "" && len(shown.SecretsSet) == 1, "the trunk is shown as %+v", shown)
	s.API("PUT", trunkPath, shown, nil) // it keeps the password
	s.Want(fresh().dialWithPassword("pbx", "guess") != nil, "a wrong password was taken")
	s.API("PUT", "/v1/trunks/neighbour", configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}}, nil)
	s.Check(fresh().dialWithPassword("pbx", "sesame"))
	s.API("DELETE", "/v1/trunks/neighbour", nil, nil)

	shown.AllowedAddresses = []string{"127.0.0.2"}
	s.API("PUT", trunkPath, shown, nil)
	fresh().Refused(403, launch.Number)
	shown.AllowedAddresses = []string{"127.0.0.1"}
	s.API("PUT", trunkPath, shown, nil)
	s.Check(fresh().dialWithPassword("pbx", "sesame"))

	var page struct{ Items []record.CallSummary }
	s.Eventually("both calls are listed", func() bool {
		s.API("GET", "/v1/calls", nil, &page)
		return len(page.Items) >= 2
	})
	s.Want(len(page.Items) == 2, "%d records of 2 calls that proved their trunk", len(page.Items))
}

func TestRegistrationFollowsTheCatalog(t *testing.T) {
	s := newScene(t)
	pbx := s.Phone(caller.Options{Number: firstCaller})
	var contact atomic.Value
	var removed atomic.Bool
	pbx.Respond(func(m *caller.Message) (int, []string) {
		if m.Method() == "REGISTER" {
			contact.Store(m.Get("Contact"))
			removed.Store(m.Get("Expires") == "0" || strings.Contains(m.Get("Contact"), "expires=0"))
			return 200, []string{"Contact: " + m.Get("Contact"), "Expires: 300"}
		}
		return 200, nil
	})
	s.API("PUT", trunkPath, configs.Trunk{
		Address: pbx.Addr(), Register: true, OptionsPing: true, OutboundAuth: &configs.Credentials{Username: "200", Password: "sesame"},
	}, nil)
	s.Eventually("the trunk is registered and reachable", func() bool {
		var trunk configs.Trunk
		s.API("GET", trunkPath, nil, &trunk)
		state := trunk.State
		return state != nil && state.Registration != nil && state.Registration.State == record.Registered && state.Reachability != nil && state.Reachability.Reachable
	})
	s.Phone(caller.Options{Number: secondCaller}).Refused(403, launch.Number)
	s.Check(pbx.Dial(s.Soon(), regexp.MustCompile(`sip:[^>]*`).FindString(contact.Load().(string))))
	s.Want(pbx.End().ToNumber == launch.Number, "the call to the extension did not reach the trunk's number")

	s.API("PUT", trunkPath, configs.Trunk{}, nil)
	s.Eventually("the registration is removed", removed.Load)
}

func TestHeadersBecomeVariablesBelowTheHooks(t *testing.T) {
	s := newScene(t)
	s.API("PUT", trunkPath, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, HeaderVariables: map[string]string{"x-account": "account", "X-Tier": "tier"}}, nil)
	s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: s.Endpoint(http.StatusOK, `{"dynamic_variables": {"tier": "gold"}}`).URL}, nil)
	p := s.Phone(caller.Options{Number: firstCaller})
	s.Check(p.Dial(s.Soon(), launch.Number, "X-Account: 42", "X-Tier: tin", "X-Other: 1"))
	variables := p.End().Variables
	s.Want(len(variables) == 2 && variables["account"] == "42" && variables["tier"] == "gold", "the variables are %v", variables)
}

func TestRefusedCallKeepsItsMessages(t *testing.T) {
	s := newScene(t)
	p := s.Phone(caller.Options{Number: firstCaller})
	p.Refused(404, "+14155550199")
	messages := fmt.Sprint(s.Signalling(p.ID()))
	s.Want(strings.Contains(messages, "INVITE sip:+14155550199") && strings.Contains(messages, "SIP/2.0 404"), "the messages are %s", messages)
}
