package sip

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
)

// The timers of RFC 3261 §17.1.1.1.
const (
	t1                 = 500 * time.Millisecond
	t2                 = 4 * time.Second
	transactionTimeout = 64 * t1
)

const udp = "UDP"

func init() {
	// sipgo will not send over 1,300 bytes on UDP, but a response has no other way to go.
	sipgo.UDPMTUSize = math.MaxUint16
	// What sipgo logs outside an endpoint is about its own reference counts.
	sipgo.SetDefaultLogger(slog.New(slog.DiscardHandler))
}

// An endpoint carries messages and runs their transactions. It knows nothing of dialogs.
type endpoint struct {
	sockets      sockets
	addr         netip.AddrPort
	publicIP     netip.Addr
	transport    *sipgo.TransportLayer
	transactions *sipgo.TransactionLayer
	alive        context.Context // ends at close
	stop         context.CancelFunc
	serving      sync.WaitGroup
	sending      sync.RWMutex // held for reading by whoever might make sipgo open a socket
}

// A flow is the way by which a peer's message reached us.
type flow struct {
	transport string
	remote    netip.AddrPort
}

func flowOf(message sipgo.Message) flow {
	remote, _ := netip.ParseAddrPort(message.Source()) // sipgo took it from the socket
	return flow{message.Transport(), remote}
}

// newEndpoint shows each request to preview, in the order of arrival and on the socket's
// goroutine. One that opens a transaction then goes to handle, on a goroutine of its own.
func newEndpoint(sockets sockets, publicIP netip.Addr, log *slog.Logger, preview func(*sipgo.Request), handle sipgo.TransactionRequestHandler) *endpoint {
	log = slog.New(newLibraryLog(log))
	e := &endpoint{
		sockets:   sockets,
		addr:      netip.MustParseAddrPort(sockets.udp.LocalAddr().String()),
		publicIP:  publicIP.Unmap(),
		transport: sipgo.NewTransportLayer(net.DefaultResolver, sipgo.NewParser(), nil, sipgo.WithTransportLayerLogger(log)),
	}
	e.alive, e.stop = context.WithCancel(context.Background())
	e.transport.OnMessage(func(message sipgo.Message) {
		if request, ok := message.(*sipgo.Request); ok {
			markReceived(request)
			preview(request)
		}
	})
	e.transactions = sipgo.NewTransactionLayer(e.transport, sipgo.WithTransactionLayerLogger(log),
		sipgo.WithTransactionLayerUnhandledResponseHandler(func(*sipgo.Response) {}))
	e.transactions.OnRequest(func(request *sipgo.Request, tx *sipgo.ServerTx) {
		if e.alive.Err() == nil {
			handle(request, tx)
			return
		}
		// For a request that was in flight at close, sipgo has opened a new socket to reply from.
		tx.Terminate()
		_ = tx.Connection().Close()
	})
	return e
}

// markReceived notes in the top Via where a request really came from (RFC 3261 §18.2.1). Without
// it, sipgo would answer a request whose connection has closed by dialling any host that it names.
func markReceived(request *sipgo.Request) {
	via, source := request.Via(), flowOf(request).remote.Addr().String()
	if via != nil && (via.Host != source || via.Params.Has("received")) {
		via.Params.Add("received", source)
	}
}

func (e *endpoint) serve() {
	// Both return when their socket is closed.
	e.serving.Go(func() { _ = e.transport.ServeUDP(e.sockets.udp) })
	e.serving.Go(func() { _ = e.transport.ServeTCP(e.sockets.tcp) })
}

func (e *endpoint) close() {
	e.stop()
	e.sending.Lock()
	defer e.sending.Unlock()
	_ = e.sockets.udp.Close()
	_ = e.sockets.tcp.Close()
	e.serving.Wait()
	_ = e.transport.Close()
	e.transactions.Close()
}

// addressFor returns the address at which a peer can reach us. It is never a wildcard.
func (e *endpoint) addressFor(peer netip.AddrPort) (netip.AddrPort, error) {
	if e.publicIP.IsValid() && !e.publicIP.IsUnspecified() && e.publicIP.Is4() == peer.Addr().Is4() {
		return netip.AddrPortFrom(e.publicIP, e.addr.Port()), nil
	}
	if !e.addr.Addr().IsUnspecified() {
		return e.addr, nil
	}
	// Connecting a UDP socket sends nothing, but makes the system choose a route.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer))
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer probe.Close()
	routed := netip.MustParseAddrPort(probe.LocalAddr().String())
	return netip.AddrPortFrom(routed.Addr().WithZone(""), e.addr.Port()), nil
}

// aim addresses a request to its next hop and gives it a Via. The flow that the peer last used
// wins while it is an open connection (RFC 5923), and when the hop is hidden behind NAT.
func (e *endpoint) aim(request *sipgo.Request, hop sipgo.Uri, last flow, local netip.AddrPort) {
	transport, destination := last.transport, last.remote.String()
	host := strings.Trim(hop.Host, "[]")
	if !e.connected(last) && !hiddenFrom(last.remote.Addr(), host) {
		named, _ := parameter(hop.UriParams, "transport")
		transport = cmp.Or(strings.ToUpper(named), transport)
		destination = net.JoinHostPort(host, strconv.Itoa(cmp.Or(hop.Port, sipgo.DefaultPort(transport))))
	}
	request.SetTransport(transport)
	request.SetDestination(destination)
	if transport == udp { // from the listening socket, which is the one that NATs know
		request.Laddr = sipgo.Addr{IP: e.addr.Addr().AsSlice(), Port: int(e.addr.Port())}
	}
	request.PrependHeader(&sipgo.ViaHeader{
		ProtocolName: "SIP", ProtocolVersion: "2.0", Transport: transport,
		Host: local.Addr().String(), Port: int(local.Port()),
		Params: sipgo.HeaderParams{{K: "branch", V: sipgo.GenerateBranch()}, {K: "rport"}},
	})
}

func (e *endpoint) connected(f flow) bool {
	if f.transport == udp {
		return false
	}
	conn, err := e.transport.GetConnection(f.transport, f.remote.String())
	if err != nil {
		return false
	}
	_, _ = conn.TryClose() // only gives back the reference
	return true
}

// carrierNAT is the shared address space of RFC 6598.
var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

// hiddenFrom reports whether a host, named by the peer at source, means something only on the
// peer's own machine or network.
func hiddenFrom(source netip.Addr, host string) bool {
	named, err := netip.ParseAddr(host)
	if err != nil {
		return host == "" || strings.HasSuffix(host, ".invalid")
	}
	private := func(ip netip.Addr) bool { return ip.IsPrivate() || carrierNAT.Contains(ip) }
	switch named = named.Unmap(); {
	case named.IsLoopback():
		return !source.IsLoopback()
	case private(named):
		return !private(source)
	}
	return !named.IsGlobalUnicast()
}

// transact sends a request and waits for its final response. Silence is reported as 408 and a
// transport error as 503 (RFC 3261 §8.1.3.1), both without a transaction.
func (e *endpoint) transact(request *sipgo.Request) (*sipgo.Response, *sipgo.ClientTx) {
	ctx, cancel := context.WithTimeout(e.alive, transactionTimeout)
	defer cancel()
	var tx *sipgo.ClientTx
	err := e.whileOpen(func() (err error) {
		tx, err = e.transactions.Request(ctx, request)
		return err
	})
	if err != nil {
		return sipgo.NewResponse(sipgo.StatusServiceUnavailable, err.Error()), nil
	}
	for {
		select {
		case response := <-tx.Responses():
			if !response.IsProvisional() {
				return response, tx
			}
			continue
		case <-tx.Done():
		case <-ctx.Done():
			tx.Terminate()
		}
		return sipgo.NewResponse(sipgo.StatusRequestTimeout, "No Response"), nil
	}
}

// acknowledge sends the ACK for a 2xx, and again whenever the 2xx is repeated (RFC 3261 §13.2.2.4).
func (e *endpoint) acknowledge(tx *sipgo.ClientTx, ack *sipgo.Request) {
	send := func(*sipgo.Response) {
		_ = e.whileOpen(func() error { // one that fails is as one that is lost
			ack := ack.Clone()
			conn, err := e.transport.ClientRequestConnection(e.alive, ack)
			if err != nil {
				return err
			}
			err = conn.WriteMsg(ack)
			_, _ = conn.TryClose()
			return err
		})
	}
	tx.OnRetransmission(send)
	go send(nil) // it may have to resolve a name or dial
}

// whileOpen runs send unless the endpoint is closed, when sipgo would open the socket again.
func (e *endpoint) whileOpen(send func() error) error {
	e.sending.RLock()
	defer e.sending.RUnlock()
	if err := e.alive.Err(); err != nil {
		return err
	}
	return send()
}
