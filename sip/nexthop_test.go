package sip

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/record"
)

// toCarrier dials a name with three SRV targets, of which the first has no address.
func (s *scene) toCarrier(service string) Dialing {
	s.network.services = map[string][]*net.SRV{service + ".carrier.test": {{Target: "gone.test.", Port: 1}, {Target: "a.test.", Port: 5070}, {Target: "b.test.", Port: 5062}}}
	s.network.hosts = map[string]string{"a.test.": "198.51.100.6", "b.test.": "198.51.100.7", "carrier.test": "198.51.100.99"}
	dialing := toPeer()
	dialing.Route.Address = "carrier.test"
	return dialing
}

func TestServersAreTriedInOrder(t *testing.T) {
	play(t, func(s *scene) {
		p := s.place(s.toCarrier("_sip._udp"))
		equal(s, "the first server", s.turnDown(503).to, "198.51.100.6:5070")
		invite, ack := s.pickUp("Record-Route: <sip:carrier.test;lr>")
		equal(s, "the Request-URI", invite.requestURI(), "sip:+12025550101@carrier.test")
		equal(s, "the second server", invite.to+" "+ack.to, peerAddress+" "+peerAddress)
		p.connected()
	})
	play(t, func(s *scene) {
		p, first := s.place(s.toCarrier("_sip._udp")), s.expect("INVITE")
		second := s.skipTo(func(m message) bool { return m.to == peerAddress })
		equal(s, "the wait on a silent server", second.at.Sub(first.at), silenceLimit)
		s.replyAs("b", second, 200, offer(4000), calleeContact)
		s.expect("ACK")
		call := p.connected()

		s.replyAs("late", first, 200, offer(5000), calleeContact)
		s.expect("ACK")
		contains(s, s.expect("BYE").header("To"), "tag=late")
		s.expectAlive(call)
	})
	play(t, func(s *scene) {
		p := s.place(s.toCarrier("_sip._udp"))
		s.turnDown(486)
		p.failed(record.DialBusy, 486, false)
		s.expectSilence(time.Minute)
	})
}

func TestAddressRecordsServeWithAPortOrWithoutSRV(t *testing.T) {
	for address, service := range map[string]string{"carrier.test:5060": "_sip._udp", "carrier.test": "_sip._tcp"} {
		play(t, func(s *scene) {
			dialing := s.toCarrier(service)
			dialing.Route.Address = address
			s.place(dialing)
			equal(s, "the server", s.turnDown(486).to, "198.51.100.99:5060")
		})
	}
}

func TestUnreachableTrunkIsItsOwnFault(t *testing.T) {
	for route, detail := range map[Route]string{
		{Address: "nowhere.test"}:                "DNS",
		{Address: "[2001:db8::7]:5060"}:          "IP version",
		{Address: peerAddress}:                   "did not respond",
		{Address: peerAddress, Transport: "tcp"}: "refused",
	} {
		play(t, func(s *scene) {
			contains(s, s.place(Dialing{Route: route, To: "100"}).failed(record.DialFailed, 0, true), detail)
			s.expectNothingLeft()
		})
	}
}

func TestOutboundProxyCarriesTheWholeCall(t *testing.T) {
	play(t, func(s *scene) {
		dialing := toPeer()
		dialing.Route.Address, dialing.Route.Proxy = "unlisted.test", "198.51.100.30:5080"
		p := s.place(dialing)
		invite, ack := s.pickUp()
		contains(s, invite.String(), "INVITE sip:+12025550101@unlisted.test ", "Route: <sip:198.51.100.30:5080;lr>")
		p.connected().Hangup()
		for _, m := range []message{invite, ack, s.expect("BYE")} {
			equal(s, "the next hop", m.to, dialing.Route.Proxy)
		}
	})
}

func TestLargeInviteTakesTCPWhereThereIsOne(t *testing.T) {
	play(t, func(s *scene) {
		dialing := toPeer()
		dialing.Headers = map[string]string{"X-Context": strings.Repeat("x", largeRequest)}
		s.place(dialing)
		contains(s, s.turnDown(486).header("Via"), "SIP/2.0/UDP")

		peers := make(chan *peer, 1)
		s.network.accept = func(conn net.Conn) { peers <- peerOn(s, conn) }
		p := s.place(dialing)
		invite, _ := (<-peers).pickUp()
		contains(s, invite.header("Via"), "SIP/2.0/TCP")
		p.connected()
	})
}

func selfSigned(t testing.TB, name string) (tls.Certificate, *x509.CertPool) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	roots := x509.NewCertPool()
	roots.AddCert(leaf)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, roots
}

// serveTLS makes every address a server with a trusted certificate for a name.
func (s *scene) serveTLS(name string) (chan *peer, chan net.Conn) {
	certificate, roots := selfSigned(s, name)
	s.agent.endpoint.clientTLS.RootCAs = roots
	peers, conns := make(chan *peer, 10), make(chan net.Conn, 10)
	s.network.accept = func(conn net.Conn) {
		conns <- conn
		p := peerOn(s, tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}}))
		p.transport = "TLS"
		peers <- p
	}
	return peers, conns
}

func TestCertificateMustNameTheConfiguredHost(t *testing.T) {
	play(t, func(s *scene) {
		dialing := s.toCarrier("_sips._tcp")
		dialing.Route.Transport = "tls"
		peers, conns := s.serveTLS("carrier.test")
		p := s.place(dialing)
		invite, _ := (<-peers).pickUp()
		contains(s, invite.String(), "carrier.test;transport=tls SIP/2.0", "SIP/2.0/TLS")
		call, first := p.connected(), <-conns

		dialing.Route.Address = "a.test.:5070" // the open connection does not vouch for this name
		contains(s, s.place(dialing).failed(record.DialFailed, 0, true), "certificate")
		<-peers

		_ = first.Close()
		synctest.Wait()
		s.expectAlive(call)
		call.Hangup()
		(<-peers).expect("BYE")
	})
	play(t, func(s *scene) {
		dialing := s.toCarrier("_sips._tcp")
		dialing.Route.Transport = "tls"
		s.serveTLS("b.test")
		contains(s, s.place(dialing).failed(record.DialFailed, 0, true), "certificate", "carrier.test")
	})
}

func TestCallIsPlacedOverIPv6(t *testing.T) {
	carrier, err := net.ListenUDP("udp6", &net.UDPAddr{IP: net.IPv6loopback})
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	_ = carrier.Close()
	agent := listen(t, Options{Addr: "[::1]:0", Handler: newDesk()})
	callee, conn := dial(t, "udp", "::1", agent)
	placed := make(chan *Call)
	go func() {
		call, err := agent.Dial(context.Background(), Dialing{Route: Route{Address: conn.LocalAddr().String()}, To: "100"})
		equal(t, "the error", err, nil)
		placed <- call
	}()
	invite, _ := callee.pickUp()
	contains(t, invite.String(), "INVITE sip:100@[::1]:", fmt.Sprint("SIP/2.0/UDP ", agent.Addr()), "c=IN IP6 ::1")
	(<-placed).Hangup()
	callee.reply(callee.expect("BYE"), 200, "")
}
