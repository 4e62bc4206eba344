package caller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"
)

// A Browser places one call over WebRTC, from this machine to a node on loopback. It speaks and
// listens as a phone does, except that it has no keys and no impairments.
type Browser struct {
	*Line
	peer       *webrtc.PeerConnection
	socket     *stampingSocket
	mux        ice.UDPMux
	microphone *webrtc.TrackLocalStaticRTP
	close      context.CancelFunc

	session, token string
	messages       []string // under the line's lock
}

// OpenBrowser returns a browser, which must be closed.
func OpenBrowser() (*Browser, error) {
	conn, err := listenStamped(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	if err != nil {
		return nil, err
	}
	socket := &stampingSocket{PacketConn: conn, conn: conn}
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard}}
	mux := webrtc.NewICEUDPMux(settings.LoggerFactory.NewLogger("ice"), socket)
	settings.SetICEUDPMux(mux)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetRemoteIPFilter(net.IP.IsLoopback)
	api := webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
	peer, err := api.NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return nil, errors.Join(err, mux.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &Browser{Line: &Line{closed: ctx.Done()}, peer: peer, socket: socket, mux: mux, close: cancel}
	if err := b.equip(); err != nil {
		b.Close()
		return nil, err
	}
	context.AfterFunc(ctx, lineClock.add(b.microphoneBeat()))
	return b, nil
}

func (b *Browser) equip() (err error) {
	if b.microphone, err = webrtc.NewTrackLocalStaticRTP(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "microphone", "caller"); err != nil {
		return err
	}
	if _, err := b.peer.AddTrack(b.microphone); err != nil {
		return err
	}
	channel, err := b.peer.CreateDataChannel("events", nil)
	if err != nil {
		return err
	}
	channel.OnMessage(func(m webrtc.DataChannelMessage) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.messages = append(b.messages, string(m.Data))
	})
	b.peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) { b.listenTo(track) })
	b.peer.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		if state == webrtc.PeerConnectionStateClosed || state == webrtc.PeerConnectionStateFailed {
			b.close()
		}
	})
	return nil
}

// Dial posts an offer to a call's WHIP address (RFC 9725) and returns once it is answered.
func (b *Browser) Dial(ctx context.Context, whipURL, token string) error {
	offer, err := b.peer.CreateOffer(nil)
	if err != nil {
		return err
	}
	if err := b.peer.SetLocalDescription(offer); err != nil {
		return err
	}
	b.token = token
	answer, location, err := b.request(ctx, http.MethodPost, whipURL, offer.SDP)
	if err != nil {
		return err
	}
	b.session = location
	b.connect(stream{addr: netip.AddrPortFrom(netip.IPv4Unspecified(), 0), codec: Opus}) // ICE knows the real one
	return b.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer})
}

// Hangup ends the call, unless the far end has.
func (b *Browser) Hangup(ctx context.Context) error {
	defer b.Close()
	select {
	case <-b.closed:
		return nil
	default:
	}
	if b.session == "" {
		return ErrNoCall
	}
	_, _, err := b.request(ctx, http.MethodDelete, b.session, "")
	return err
}

// Close is the closing of the tab.
func (b *Browser) Close() {
	b.close()
	_ = b.peer.Close() // fails only to tell a node that has gone
	_ = b.mux.Close()
}

// Messages returns what has arrived on the data channel.
func (b *Browser) Messages() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.messages)
}

func (b *Browser) request(ctx context.Context, method, url, offer string) (answer, location string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(offer))
	if err != nil {
		return "", "", err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + b.token}, "Content-Type": {"application/sdp"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = errors.Join(err, fmt.Errorf("%s got %s: %s", method, response.Status, body))
	}
	if resolved, missing := response.Location(); missing == nil {
		location = resolved.String()
	}
	return string(body), location, err
}
