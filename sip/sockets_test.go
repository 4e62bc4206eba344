package sip

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/media"
)

// listen starts an agent on real sockets, with real audio.
func listen(t testing.TB, options Options) *Agent {
	engine, err := media.NewEngine(media.Options{IP: netip.MustParseAddr("127.0.0.1"), LowPort: 21000, HighPort: 29999})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	options.Media = engine
	agent, err := Listen(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(agent.Close)
	return agent
}

func dial(t testing.TB, network, host string, agent *Agent) (*peer, net.Conn) {
	conn, err := net.Dial(network, net.JoinHostPort(host, fmt.Sprint(agent.Addr().Port())))
	if err != nil {
		t.Fatal(err)
	}
	return peerOn(t, conn), conn
}

// peerOn drops repeated messages, which a slow machine brings about.
func peerOn(t testing.TB, conn net.Conn) *peer {
	t.Cleanup(func() { _ = conn.Close() })
	p := newPeer(t, strings.ToUpper(conn.LocalAddr().Network()), conn.LocalAddr().String(), func(text string) { _, _ = conn.Write([]byte(text)) })
	go func() {
		stream, buffer, seen := sipgo.NewParser().NewSIPStream(), make([]byte, 1<<16), map[string]bool{}
		for {
			n, err := conn.Read(buffer)
			if err != nil {
				return
			}
			_ = stream.ParseSIPStream(buffer[:n], func(parsed sipgo.Message) {
				m := message{Message: parsed}
				if key := m.kind() + m.header("Via"); !seen[key] {
					seen[key] = true
					p.inbox <- m
				}
			})
		}
	}()
	return p
}

// rtpSink is somewhere for a call's audio to go.
func rtpSink(t testing.TB) (*net.UDPConn, int) {
	sink, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.Close() })
	return sink, int(netip.MustParseAddrPort(sink.LocalAddr().String()).Port())
}

func TestAddressesThatWeGiveOut(t *testing.T) {
	for _, c := range []struct{ bind, peer, public, want string }{
		{bind: "127.0.0.1:0", peer: "127.0.0.1"},
		{bind: "0.0.0.0:0", peer: "127.0.0.1"},
		{bind: ":0", peer: "127.0.0.1"},
		{bind: "0.0.0.0:0", peer: "127.0.0.1", public: "203.0.113.5", want: "203.0.113.5"},
		{bind: "[::1]:0", peer: "::1"},
		{bind: "[::]:0", peer: "::1", public: "203.0.113.5"},
	} {
		for _, network := range []string{"udp", "tcp"} {
			t.Run(fmt.Sprint(network, c), func(t *testing.T) {
				probe, err := net.ListenPacket("udp", net.JoinHostPort(c.peer, "0"))
				if err != nil {
					t.Skip("this machine has no", c.peer)
				}
				_ = probe.Close()
				desk := newDesk()
				public, _ := netip.ParseAddr(c.public)
				agent := listen(t, Options{Addr: c.bind, PublicIP: public, Handler: desk})
				p, _ := dial(t, network, c.peer, agent)
				sink, port := rtpSink(t)
				want := netip.AddrPortFrom(netip.MustParseAddr(cmp.Or(c.want, c.peer)), agent.Addr().Port())
				for range 2 {
					contains(t, p.invite(offer(port)).String(), "Contact: <sip:"+want.String(), " "+want.Addr().String()+"\r\nt=")
				}
				_ = sink.SetReadDeadline(time.Now().Add(patience))
				size, _ := sink.Read(make([]byte, 1500))
				equal(t, "the size of an RTP packet", size, 172)

				call := <-desk.calls
				equal(t, "the source", call.Invitation().Source.String(), p.address)
				call.Hangup()
				bye := p.expect("BYE")
				contains(t, bye.header("Via"), "SIP/2.0/"+p.transport+" "+want.String()+";")
				p.reply(bye, 200, "")
			})
		}
	}
}

func TestByeReusesTheConnectionOrDialsAnew(t *testing.T) {
	proxy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	route := "Record-Route: <sip:" + proxy.Addr().String() + ";transport=tcp;lr>"
	desk := newDesk()
	agent := listen(t, Options{Addr: "127.0.0.1:0", Handler: desk})
	_, port := rtpSink(t)

	p, conn := dial(t, "tcp", "127.0.0.1", agent)
	contains(t, p.invite(offer(port), route).header("Contact"), ";transport=tcp")
	(<-desk.calls).Hangup()
	p.reply(p.expect("BYE"), 200, "")

	p.redial()
	p.invite(offer(port), route)
	call := <-desk.calls
	_ = conn.Close()
	for deadline := time.Now().Add(patience); agent.endpoint.connected(flow{"TCP", call.Invitation().Source}); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the agent never saw the connection close")
		}
	}
	equal(t, "the call having ended with its connection", isClosed(call.Done()), false)
	call.Hangup()
	_ = proxy.SetDeadline(time.Now().Add(patience))
	if conn, err = proxy.Accept(); err != nil {
		t.Fatal(err)
	}
	p = peerOn(t, conn)
	p.reply(p.expect("BYE"), 200, "")
}

func TestListenNamesTheCauseAndTheMend(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, err = Listen(Options{Addr: taken.Addr().String()})
	contains(t, fmt.Sprint(err), taken.Addr().String(), "in use", "--sip")
	_, err = Listen(Options{Addr: "5060"})
	contains(t, fmt.Sprint(err), "127.0.0.1:5060")
}

// BenchmarkCall is an INVITE, ACK and BYE over loopback. It includes the peer's work, but no audio.
func BenchmarkCall(b *testing.B) {
	sockets, err := bind("127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	desk := newDesk()
	agent := start(Options{Handler: desk}, sockets, func() (leg, error) { return &fakeLeg{}, nil })
	defer agent.Close()
	p, _ := dial(b, "udp", "127.0.0.1", agent)
	to := p.to
	b.ReportAllocs()
	for b.Loop() {
		p.callID, p.to = fmt.Sprint(p.seq), to
		p.invite(offer(4000))
		p.ask(200, "BYE", "")
		<-desk.calls
	}
}
