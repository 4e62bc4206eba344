package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/soheilhy/cmux"

	"offhook/media"
)

// firstByteTimeout is how long a new connection has to show that it is ICE, before it is taken for HTTP.
const firstByteTimeout = 10 * time.Second

// isICE tells RFC 4571 framing, which starts with a short length, from the letters of an HTTP method.
func isICE(r io.Reader) bool {
	var first [1]byte
	_, err := io.ReadFull(r, first[:])
	return err == nil && first[0] < 8
}

// startWebRTC opens the UDP port for browsers, and shares the HTTP port with ICE over TCP and HTTPS.
func (n *node) startWebRTC(context.Context) error {
	// Port 0 is picked anew, since the one that HTTP got may be taken for UDP.
	address, err := resolveAddress(cmp.Or(n.settings.WebRTC, n.settings.HTTP))
	if err != nil {
		return fmt.Errorf("--webrtc: %w", err)
	}
	if n.settings.WebRTC == "" { // the listener knows whether 0.0.0.0 took in IPv6 too
		address = netip.AddrPortFrom(n.listener.Addr().(*net.TCPAddr).AddrPort().Addr().Unmap(), address.Port())
	}

	shared := cmux.New(n.listener)
	shared.SetReadTimeout(firstByteTimeout)
	ice := borrowed{shared.Match(isICE), shared}
	if n.tls != nil {
		n.secure = forHTTPS(shared.Match(isTLS), n.tls)
	}
	n.listener = shared.Match(cmux.Any())
	if n.calls.WebRTC, err = n.media.ListenWebRTC(media.WebRTCOptions{Addr: address, TCP: ice, PublicIP: n.settings.PublicIP}); err != nil {
		return fmt.Errorf("cannot take browser calls; stop what is using the UDP port, or choose another with --webrtc: %w", err)
	}
	n.stops = append(n.stops, n.calls.WebRTC.Close)
	go func() { _ = shared.Serve() }() // when it stops, so does the HTTP server, which says so
	return nil
}

// A borrowed listener stops accepting as soon as it is closed, where cmux's own would wait for
// every connection that has yet to send a byte.
type borrowed struct {
	net.Listener
	from cmux.CMux
}

func (b borrowed) Close() error {
	b.from.Close()
	return nil
}

// signInLink returns the console's address, with a code that signs its first visitor in.
func (n *node) signInLink() string {
	return cmp.Or(string(n.settings.PublicURL), n.url()) + "/#code=" + n.signIn.Issue()
}
