package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"

	"offhook/internal/safely"
	"offhook/media/opus"
)

// WebRTCOptions say where browsers reach the node.
type WebRTCOptions struct {
	Addr     netip.AddrPort // the one UDP port
	TCP      net.Listener   // for ICE over TCP; may be nil
	PublicIP netip.Addr     // advertised in place of the node's own addresses, behind one-to-one NAT
}

// browserWaits are how long a browser may keep a leg waiting.
type browserWaits struct {
	setup   time.Duration // from the offer until audio can flow
	silence time.Duration // with no packet at all, which must outlast a change of network
}

var usualWaits = browserWaits{setup: 15 * time.Second, silence: 20 * time.Second}

// opusCodec asks browsers for no more than wideband, and for few packets in silence (RFC 7587 §6.1).
var opusCodec = webrtc.RTPCodecCapability{
	MimeType: webrtc.MimeTypeOpus, ClockRate: opus.ClockRate, Channels: 2, SDPFmtpLine: "maxplaybackrate=16000;usedtx=1",
}

// WebRTC answers browsers' offers. It is an ICE lite agent (RFC 8445 §2.5): it answers the checks
// that reach its port, so it neither resolves nor sends to any address that an offer names.
type WebRTC struct {
	engine  *Engine
	api     *webrtc.API
	addr    netip.AddrPort
	waits   browserWaits
	sockets []io.Closer
	ctx     context.Context
	cancel  context.CancelFunc

	mu   sync.RWMutex // read-locked to add to legs
	legs sync.WaitGroup
}

// ListenWebRTC opens the UDP port and starts to accept from the TCP listener. Close closes both.
func (e *Engine) ListenWebRTC(o WebRTCOptions) (*WebRTC, error) {
	return e.listenWebRTC(o, usualWaits)
}

func (e *Engine) listenWebRTC(o WebRTCOptions, p browserWaits) (*WebRTC, error) {
	const opusType, socketBuffer, tcpPackets, tcpBuffer = 111, 4 << 20, 32, 64 << 10
	ip, network := cmp.Or(o.Addr.Addr().Unmap(), netip.IPv4Unspecified()), "udp"
	if ip.Is4() {
		network = "udp4"
	}
	settings, codecs := liteSettings(p), &webrtc.MediaEngine{}
	err := codecs.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: opusCodec, PayloadType: opusType}, webrtc.RTPCodecTypeAudio)
	if o.PublicIP.IsValid() {
		err = errors.Join(err, settings.SetICEAddressRewriteRules(webrtc.ICEAddressRewriteRule{
			External: []string{o.PublicIP.Unmap().String()}, AsCandidateType: webrtc.ICECandidateTypeHost, Mode: webrtc.ICEAddressRewriteReplace,
		}))
	}
	if err != nil {
		return nil, fmt.Errorf("set up WebRTC: %w", err)
	}
	// What is sent to a public address does not arrive on loopback, unless that is all there is.
	settings.SetIncludeLoopbackCandidate(ip.IsLoopback() || !o.PublicIP.IsValid())

	conn, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, o.Addr.Port())))
	if err != nil {
		return nil, fmt.Errorf("cannot receive WebRTC on %s: use a free UDP port on an address of this machine: %w", o.Addr, err)
	}
	_ = conn.SetReadBuffer(socketBuffer) // the system may allow less
	log := settings.LoggerFactory.NewLogger("ice")
	udp := ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: conn, Logger: log})
	settings.SetICEUDPMux(udp)
	w := &WebRTC{engine: e, addr: netip.MustParseAddrPort(conn.LocalAddr().String()), waits: p, sockets: []io.Closer{udp}}
	if o.TCP != nil {
		tcp := ice.NewTCPMuxDefault(ice.TCPMuxParams{
			Listener: o.TCP, Logger: log, ReadBufferSize: tcpPackets, WriteBufferSize: tcpBuffer,
			FirstStunBindTimeout: p.setup, AliveDurationForConnFromStun: p.setup,
		})
		settings.SetICETCPMux(tcp)
		w.sockets = append(w.sockets, tcp)
	}
	// Audio at a fixed bitrate needs none of the interceptors, each of which costs on every packet.
	w.api = webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w, nil
}

func liteSettings(p browserWaits) webrtc.SettingEngine {
	const handshakeRetry, channelBuffer = 200 * time.Millisecond, 128 << 10
	s := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard}}
	s.SetLite(true)
	s.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	s.DisableActiveTCP(true)
	s.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6, webrtc.NetworkTypeTCP4, webrtc.NetworkTypeTCP6})
	s.SetICETimeouts(p.silence/2, p.silence/2, p.silence/10)
	s.SetDTLSRetransmissionInterval(handshakeRetry)
	s.SetSCTPMaxReceiveBufferSize(channelBuffer)
	return s
}

// Addr returns the UDP address that is bound.
func (w *WebRTC) Addr() netip.AddrPort { return w.addr }

// Close closes every leg, waits until they have let go of everything, and closes the sockets.
func (w *WebRTC) Close() {
	w.mu.Lock()
	w.cancel()
	w.mu.Unlock()
	w.legs.Wait()
	for _, socket := range w.sockets {
		_ = socket.Close() // fails only if it is closed already
	}
}

// Accept answers an offer, with all of the node's candidates. The leg must be closed.
func (w *WebRTC) Accept(offer string) (*WebRTCLeg, string, error) {
	if err := checkOffer(offer); err != nil {
		return nil, "", err
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.ctx.Err() != nil {
		return nil, "", net.ErrClosed
	}
	leg, err := w.newLeg()
	if err != nil {
		return nil, "", fmt.Errorf("open a WebRTC connection: %w", err)
	}
	w.legs.Go(func() { safely.Do(leg.log, func() { leg.run(w.waits.setup) }, leg.abandon) })
	answer, err := leg.negotiate(offer)
	if err == nil {
		err = w.engine.adopt(leg)
	}
	if err != nil {
		leg.Close()
		return nil, "", err
	}
	return leg, answer, nil
}
