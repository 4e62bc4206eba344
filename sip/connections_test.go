package sip

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/bench/launch"
)

func TestCallOverTLS(t *testing.T) {
	file, client, err := launch.Certificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	certificate, _ := tls.LoadX509KeyPair(file, file)
	server := &tls.Config{Certificates: []tls.Certificate{certificate}}
	proxy, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	defer time.AfterFunc(patience, func() { _ = proxy.Close() }).Stop()
	desk := newDesk()
	agent := listen(t, Options{Addr: "127.0.0.1:0", TLSAddr: "127.0.0.1:0", TLS: server, RootCAs: client.RootCAs, Handler: desk})
	address := agent.endpoint.sockets.tls.Addr().String()
	conn, err := tls.Dial("tcp", address, client)
	if err != nil {
		t.Fatal(err)
	}
	p := peerOn(t, conn)
	p.transport = overTLS
	_, port := rtpSink(t)
	var calls []*Call
	for _, host := range []string{"127.0.0.1", "localhost", "127.0.0.1"} {
		p.redial()
		route := fmt.Sprintf("Record-Route: <sip:%s:%d;transport=tls;lr>", host, addrPortOf(proxy.Addr()).Port())
		equal(t, "the contact", p.invite(offer(port), route).header("Contact"), "<sip:"+address+";transport=tls>")
		calls = append(calls, <-desk.calls)
	}
	calls[0].Hangup()
	p.reply(p.expect("BYE"), 200, "")
	<-calls[0].Settled()

	_ = conn.Close()
	for agent.endpoint.connected(flow{overTLS, calls[0].Invitation().Source}) {
		time.Sleep(time.Millisecond)
	}
	accept := func(call *Call) *tls.Conn {
		call.Hangup()
		conn, err := proxy.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn.(*tls.Conn)
	}
	contains(t, fmt.Sprint(accept(calls[1]).Handshake()), "bad certificate") // it does not name localhost
	p = peerOn(t, accept(calls[2]))
	p.reply(p.expect("BYE"), 200, "")
	<-calls[2].Settled()
	contains(t, firstWords(calls[2].Messages()), " >BYE <200")
}

// pipeFrom is a connection in memory that seems to come from the peer.
type pipeFrom struct{ net.Conn }

func (pipeFrom) LocalAddr() net.Addr  { return udpAddr(nodeAddress) }
func (pipeFrom) RemoteAddr() net.Addr { return udpAddr(peerAddress) }

func TestQuietConnections(t *testing.T) {
	for who, want := range map[string]struct {
		after time.Duration
		heard string
	}{"stranger": {keepAliveInterval, ""}, "trusted": {unusedLimit, ""}, "friend": {keepAliveInterval, "\r\n\r\n"}} {
		play(t, func(s *scene) {
			e := s.agent.endpoint
			s.wary.Store(who != "trusted")
			if who == "friend" {
				e.guard.befriend(netip.MustParseAddrPort(peerAddress).Addr())
			}
			near, far := net.Pipe()
			defer far.Close()
			_ = e.transport.ServeTCP(gate{&oneConnection{conn: pipeFrom{near}}, e})
			began, buffer := time.Now(), make([]byte, 10)
			n, _ := far.Read(buffer)
			equal(t, "what a "+who+" heard", string(buffer[:n]), want.heard)
			equal(t, "the wait of a "+who, time.Since(began), want.after)
			_ = far.Close()
			synctest.Wait()
			equal(t, "every place being free", e.strangerPlaces.TryAcquire(maxStrangerConnections) && e.peerPlaces.TryAcquire(maxConnections), true)
		})
	}
}

func TestConnectionsPastTheCapAreClosed(t *testing.T) {
	desk := newDesk()
	desk.wary.Store(true)
	agent := listen(t, Options{Addr: "127.0.0.1:0", Handler: desk})
	agent.endpoint.strangerPlaces.TryAcquire(maxStrangerConnections - 1)
	first, _ := dial(t, "tcp", "127.0.0.1", agent)
	first.ask(200, "OPTIONS", "")
	second, err := net.Dial("tcp", agent.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	_ = second.SetDeadline(time.Now().Add(patience))
	_, err = second.Read(make([]byte, 1))
	equal(t, "the outcome of a read", err, io.EOF)
	desk.wary.Store(false)
	trunk, _ := dial(t, "tcp", "127.0.0.1", agent)
	trunk.ask(200, "OPTIONS", "")
}

// crowd is a UDP socket in memory at which each datagram comes from a new port.
type crowd struct {
	*wire
	port uint16
}

func (c *crowd) ReadFrom(buffer []byte) (int, net.Addr, error) {
	n, _, err := c.wire.ReadFrom(buffer)
	c.port++
	return n, udpAddr(fmt.Sprint("198.51.100.7:", c.port)), err
}

func TestOldSourcesAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{in: make(chan string), closed: make(chan struct{})}
		p := newPeer(t, udp, peerAddress, func(text string) { w.in <- text })
		w.out = p.inbox
		agent := start(Options{Handler: newDesk()}, sockets{udp: &crowd{wire: w}, tcp: idleListener{w}}, nil)
		defer agent.Close()
		for range 3*maxSources - 1 {
			p.write("\r\n")
		}
		p.ask(200, "OPTIONS", "")
		time.Sleep(2 * shiftOverlap)
		p.ask(200, "OPTIONS", "")
		equal(t, "the addresses remembered", agent.endpoint.transport.Pool(udp).Size(), 2)
	})
}
