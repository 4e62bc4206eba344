package media

import (
	"io"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"offhook/media/opus"
)

var anyLoopbackPort = netip.MustParseAddrPort("127.0.0.1:0")

func succeed(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func until(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for limit := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			tb.Fatal("gave up waiting until " + what)
		}
	}
}

func listenForBrowsers(tb testing.TB, o WebRTCOptions, waits browserWaits) *WebRTC {
	engine, err := NewEngine(Options{IP: anyLoopbackPort.Addr(), LowPort: 2, HighPort: 2, Log: slog.New(slog.DiscardHandler)})
	succeed(tb, err)
	tb.Cleanup(engine.Close)
	o.Addr = anyLoopbackPort
	w, err := engine.listenWebRTC(o, waits)
	succeed(tb, err)
	tb.Cleanup(w.Close)
	return w
}

// A flakySocket loses everything while it is down.
type flakySocket struct {
	net.PacketConn
	down atomic.Bool
}

func (s *flakySocket) WriteTo(p []byte, to net.Addr) (int, error) {
	if s.down.Load() {
		return len(p), nil
	}
	return s.PacketConn.WriteTo(p, to)
}

func (s *flakySocket) ReadFrom(p []byte) (int, net.Addr, error) {
	for {
		if n, from, err := s.PacketConn.ReadFrom(p); err != nil || !s.down.Load() {
			return n, from, err
		}
	}
}

// A tab is a browser's end of a call, on loopback alone.
type tab struct {
	*webrtc.PeerConnection
	tb         testing.TB
	socket     *flakySocket
	microphone *webrtc.TrackLocalStaticRTP
	sent       uint16

	mu       sync.Mutex
	packets  []*rtp.Packet
	messages []string
}

func openTab(tb testing.TB, network webrtc.NetworkType) *tab {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(anyLoopbackPort))
	succeed(tb, err)
	b := &tab{tb: tb, socket: &flakySocket{PacketConn: conn}}
	s := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard}}
	mux := ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: b.socket})
	tb.Cleanup(func() { _ = mux.Close() })
	if network == webrtc.NetworkTypeUDP4 {
		s.SetICEUDPMux(mux)
	}
	s.SetNetworkTypes([]webrtc.NetworkType{network})
	s.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	s.SetIncludeLoopbackCandidate(true)
	s.SetIPFilter(net.IP.IsLoopback)
	s.SetRemoteIPFilter(net.IP.IsLoopback)
	s.SetICETimeouts(time.Minute, time.Minute, 100*time.Millisecond)
	b.PeerConnection, err = webrtc.NewAPI(webrtc.WithSettingEngine(s), webrtc.WithInterceptorRegistry(&interceptor.Registry{})).NewPeerConnection(webrtc.Configuration{})
	succeed(tb, err)
	tb.Cleanup(func() { _ = b.Close() })

	b.microphone, err = webrtc.NewTrackLocalStaticRTP(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "microphone", "tab")
	succeed(tb, err)
	_, err = b.AddTrack(b.microphone)
	succeed(tb, err)
	channel, err := b.CreateDataChannel("events", nil)
	succeed(tb, err)
	channel.OnMessage(func(m webrtc.DataChannelMessage) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.messages = append(b.messages, string(m.Data))
	})
	b.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for p, _, err := track.ReadRTP(); err == nil; p, _, err = track.ReadRTP() {
			b.mu.Lock()
			b.packets = append(b.packets, p)
			b.mu.Unlock()
		}
	})
	return b
}

// offer has no candidates, as when a page does not wait for them.
func (b *tab) offer(restart bool) string {
	offer, err := b.CreateOffer(&webrtc.OfferOptions{ICERestart: restart})
	succeed(b.tb, err)
	succeed(b.tb, b.SetLocalDescription(offer))
	return candidateLine.ReplaceAllString(offer.SDP, "")
}

func (b *tab) take(answer string) {
	succeed(b.tb, b.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer}))
}

func (b *tab) call(w *WebRTC) *WebRTCLeg {
	leg, answer, err := w.Accept(b.offer(false))
	succeed(b.tb, err)
	b.take(answer)
	b.awaitPackets(1)
	return leg
}

func (b *tab) received() ([]*rtp.Packet, []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.packets), slices.Clone(b.messages)
}

// awaitPackets waits for more packets, and returns all so far.
func (b *tab) awaitPackets(more int) []*rtp.Packet {
	b.tb.Helper()
	packets, _ := b.received()
	want := len(packets) + more
	until(b.tb, "audio reaches the browser", func() bool {
		packets, _ = b.received()
		return len(packets) >= want
	})
	return packets
}

// whistle returns frames of a steady note, in the leg's format.
func whistle(frames int) []byte {
	pcm := make([]int16, frames*frameBytes/2)
	for i := range pcm {
		pcm[i] = int16(8000 * math.Sin(float64(i)/4))
	}
	return opus.Format.Encode(nil, pcm)
}

func isLoud(frame []byte) bool { return slices.Max(opus.Format.Decode(nil, frame)) > 4000 }
