//go:build interop

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/record"
)

// awaitsRoutedBye is a caller who talks until our BYE comes by way of Kamailio.
func awaitsRoutedBye() []step {
	return []step{connects(has("Record-Route")), startsMonologue, gets("BYE", has(routedMark)), responds("200 OK")}
}

// Between two transports Kamailio records two routes, whose order then matters.
func TestInteropKamailioRoutesOurBye(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"udp", "tls"} {
		t.Run(transport, func(t *testing.T) {
			s := newTLSScene(t)
			node := map[string]string{"udp": s.Node.SIP, "tls": s.Address}[transport]
			proxy := s.Kamailio(proxyScript{Certificate: s.Certificate, Route: fmt.Sprintf(`$du = "sip:%s;transport=%s";`, node, transport)})
			sipp := s.SIPpCalls(launch.Number, proxy.Addr, awaitsRoutedBye()...)
			s.hangUpOnceHeard()
			sipp.Wait()
		})
	}
}

const registrarModules = `
loadmodule "auth.so"
loadmodule "usrloc.so"
loadmodule "registrar.so"
modparam("registrar", "max_expires", 120)
`

const registrarRoute = `
	if (is_method("REGISTER")) {
		if (!pv_www_authenticate("pbx", %q, "0")) {
			www_challenge("pbx", "1");
		} else {
			save("location");
		}
		exit;
	}
	if (!lookup("location")) {
		sl_send_reply("480", "Not Registered");
		exit;
	}
`

func (s *scene) awaitRegistration(what string, holds func(record.Registration) bool) {
	s.Helper()
	s.Eventually(what, func() bool {
		var trunk configs.Trunk
		s.API("GET", trunkPath, nil, &trunk)
		return trunk.State != nil && trunk.State.Registration != nil && holds(*trunk.State.Registration)
	})
}

func TestInteropKamailioCallsOurRegisteredContact(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"udp", "tcp", "tls"} {
		t.Run(transport, func(t *testing.T) {
			s := newTLSScene(t)
			pbx := s.Kamailio(proxyScript{Certificate: s.Certificate, Modules: registrarModules, Route: fmt.Sprintf(registrarRoute, account.Password)})
			trunk := configs.Trunk{Address: pbx.At(transport), Transport: transport, Register: true}
			trunk.OutboundAuth = &configs.Credentials{Username: account.Username, Password: "guess"}
			s.API("PUT", trunkPath, trunk, nil)
			s.awaitRegistration("the wrong password is reported", func(r record.Registration) bool {
				return r.State == record.RegistrationFailed && strings.Contains(r.LastError, "outbound_auth")
			})
			trunk.OutboundAuth = account
			s.API("PUT", trunkPath, trunk, nil)
			s.awaitRegistration("the node is registered for the time granted", func(r record.Registration) bool {
				return r.State == record.Registered && time.Until(r.ExpiresAt) <= 2*time.Minute
			})
			sipp := s.SIPpCalls(account.Username, pbx.Addr, awaitsRoutedBye()...)
			s.hangUpOnceHeard()
			sipp.Wait()
		})
	}
}

const carrierRoute = `
	if (!pv_proxy_authenticate("carrier", %q, "0")) {
		proxy_challenge("carrier", "1");
		exit;
	}
	consume_credentials();
	$du = "sip:%s";
`

func TestInteropKamailioCarriesOurSecureCall(t *testing.T) {
	s := newTLSScene(t)
	s.Publish(launch.AgentID, func(c *configs.AgentConfig) { c.Voicemail.Action = configs.NoDetection })
	callee := s.Baresip(softphone{Account: "<sip:" + firstCaller + "@127.0.0.1>;mediaenc=srtp-mand", Codec: "opus", Say: monologue()})
	carrier := s.Kamailio(proxyScript{Certificate: s.Certificate, Modules: `loadmodule "auth.so"`, Route: fmt.Sprintf(carrierRoute, account.Password, callee.Addr)})
	s.API("PUT", trunkPath, configs.Trunk{Address: carrier.TLSAddr, Transport: "tls", SRTP: "required", OutboundAuth: account}, nil)
	s.Place(call.OutboundRequest{})
	messages := fmt.Sprint(s.Signalling(s.wantMonologueAnswered().ID))
	s.Want(strings.Contains(messages, "SIP/2.0 407") && strings.Contains(messages, routedMark), "the messages are %s", messages)
	callee.AwaitOutput("SRTP is Enabled")
	callee.wantHeard(spokenLength(launch.Greeting) + spokenLength(acknowledgement))
}
