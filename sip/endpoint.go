package sip

import (
	"context"
	"crypto/tls"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"sync"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"offhook/internal/safely"
)

// The timers of RFC 3261 §17.1.1.1.
const (
	t1                 = 500 * time.Millisecond
	t2                 = 4 * time.Second
	transactionTimeout = 64 * t1
)

const (
	udp     = "UDP"
	overTLS = "TLS"
)

func init() {
	// sipgo will not send over 1,300 bytes on UDP, but a response has no other way to go.
	sipgo.UDPMTUSize = math.MaxUint16
	// What sipgo logs outside an endpoint is about its own reference counts.
	sipgo.SetDefaultLogger(slog.New(slog.DiscardHandler))
}

// An endpoint carries messages and runs their transactions. It knows nothing of dialogs.
type endpoint struct {
	log          *slog.Logger
	sockets      sockets
	addr         netip.AddrPort
	publicIP     netip.Addr
	transport    *sipgo.TransportLayer
	transactions *sipgo.TransactionLayer
	alive        context.Context // ends at close
	stop         context.CancelFunc
	serving      sync.WaitGroup
	sending      sync.RWMutex // held for reading by whoever might make sipgo open a socket

	outreach
	guard     *guard
	tracer    tracer
	clientTLS *tls.Config
	dialling  singleflight.Group
	// The places for connections that others open.
	peerPlaces, strangerPlaces *semaphore.Weighted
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
func newEndpoint(sockets sockets, options Options, log *slog.Logger, preview func(*sipgo.Request), handle sipgo.TransactionRequestHandler) *endpoint {
	own := log
	log = slog.New(newLibraryLog(log))
	clientTLS := &tls.Config{RootCAs: options.RootCAs, MinVersion: tls.VersionTLS12}
	if options.TLS != nil { // for carriers that ask who is connecting
		clientTLS.Certificates, clientTLS.GetClientCertificate = options.TLS.Certificates, options.TLS.GetClientCertificate
	}
	e := &endpoint{
		log:       own,
		sockets:   sockets,
		addr:      netip.MustParseAddrPort(sockets.udp.LocalAddr().String()),
		publicIP:  options.PublicIP.Unmap(),
		transport: sipgo.NewTransportLayer(net.DefaultResolver, sipgo.NewParser(), clientTLS, sipgo.WithTransportLayerLogger(log)),

		guard:          newGuard(options.Handler.Trusted),
		clientTLS:      clientTLS,
		peerPlaces:     semaphore.NewWeighted(maxConnections),
		strangerPlaces: semaphore.NewWeighted(maxStrangerConnections),
	}
	e.outreach = newOutreach(e.addr.Addr())
	e.alive, e.stop = context.WithCancel(context.Background())
	e.transport.OnMessage(func(message sipgo.Message) {
		_ = safely.Run(e.log, func() error { // every call shares this goroutine
			if request, ok := message.(*sipgo.Request); ok {
				preview(request)
				markReceived(request)
			} else if from := message.From(); from != nil {
				e.tracer.received(tagOf(from.Params), message)
			}
			return nil
		})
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
	// Each returns when its socket is closed.
	e.startShift()
	e.serving.Go(func() { _ = e.transport.ServeTCP(gate{e.sockets.tcp, e}) })
	if e.sockets.tls != nil {
		e.serving.Go(func() { _ = e.transport.ServeTLS(gate{e.sockets.tls, e}) })
	}
}

// sends sees all that is written to a socket. Whoever gets a request may have much to say in reply.
func (e *endpoint) sends(peer netip.AddrPort, data []byte) {
	if !isResponse(data) && len(data) > len(ping) {
		e.guard.befriend(peer.Addr())
	}
	e.tracer.sent(peer, data)
}

func (e *endpoint) close() {
	e.stop()
	e.sending.Lock()
	defer e.sending.Unlock()
	e.sockets.close()
	e.serving.Wait()
	_ = e.transport.Close()
	e.transactions.Close()
}

// transact sends a request and waits for its final response. Silence is reported as 408 and a
// transport error as 503 (RFC 3261 §8.1.3.1), both without a transaction.
func (e *endpoint) transact(request *sipgo.Request) (*sipgo.Response, *sipgo.ClientTx) {
	ctx, cancel := context.WithTimeout(e.alive, transactionTimeout)
	defer cancel()
	return e.transactWithin(ctx, request)
}

// transactWithin is transact that gives up when ctx ends.
func (e *endpoint) transactWithin(ctx context.Context, request *sipgo.Request) (*sipgo.Response, *sipgo.ClientTx) {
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

// whileOpen runs send unless the endpoint is closed, when sipgo would open the socket again.
func (e *endpoint) whileOpen(send func() error) error {
	e.sending.RLock()
	defer e.sending.RUnlock()
	if err := e.alive.Err(); err != nil {
		return err
	}
	return send()
}
