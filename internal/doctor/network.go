package doctor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

// ports binds each address as the node would. It holds them all at once, which finds two settings that clash.
func ports(s configs.Node) (findings []record.Finding) {
	for _, port := range []struct {
		flag     string
		address  configs.Address
		networks []string
	}{
		{"--http", s.HTTP, []string{"tcp"}}, {"--webrtc", cmp.Or(s.WebRTC, s.HTTP), []string{"udp"}},
		{"--sip", s.SIP, []string{"udp", "tcp"}}, {"--sip-tls", s.SIPTLS, []string{"tcp"}},
	} {
		if port.address == "" {
			continue
		}
		finding := record.Fine.Of("port "+port.flag, "%s is free", port.address)
		for _, network := range port.networks {
			socket, err := bind(network, string(port.address))
			if err != nil {
				finding = record.Failure.Of("port "+port.flag, "%v; %s, or change %s", err, bindMend(err), port.flag)
				break
			}
			defer socket.Close()
		}
		findings = append(findings, finding)
	}
	return append(findings, rtpPorts(s))
}

func bind(network, address string) (io.Closer, error) {
	if network == "udp" {
		return net.ListenPacket(network, address)
	}
	return net.Listen(network, address)
}

func bindMend(err error) string {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return "stop what is using it"
	case errors.Is(err, syscall.EACCES):
		return "give the node CAP_NET_BIND_SERVICE"
	}
	return "use an address of this machine (a public one behind NAT goes in --public-ip)"
}

func rtpPorts(s configs.Node) record.Finding {
	const subject = "port --rtp-ports"
	host, _, _ := net.SplitHostPort(string(s.SIP))
	address, err := net.ResolveIPAddr("ip", host)
	if err != nil {
		return record.Failure.Of(subject, "%v; mend --sip, whose address audio uses", err)
	}
	free := func(port int) bool {
		socket, err := bind("udp", net.JoinHostPort(address.String(), strconv.Itoa(port)))
		return err == nil && socket.Close() == nil
	}
	calls := 0
	for port := s.RTPPorts.Low + s.RTPPorts.Low%2; port <= s.RTPPorts.High; port += 2 {
		if free(port) && free(port+1) {
			calls++
		}
	}
	switch {
	case calls == 0:
		return record.Failure.Of(subject, "no pair of its ports can be bound; choose another range, or mend --sip")
	case calls < s.MaxCalls:
		return record.Doubt.Of(subject, "there is room for %d calls, and --max-calls is %d; widen the range", calls, s.MaxCalls)
	}
	return record.Fine.Of(subject, "there is room for %d calls", calls)
}

// sharedSpace is for carriers' NAT (RFC 6598).
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

func isPublic(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !sharedSpace.Contains(ip)
}

// publicAddress says who can reach the address that the node's SDP will name.
func publicAddress(s configs.Node) record.Finding {
	const subject = "public address"
	address, err := net.ResolveUDPAddr("udp", string(s.SIP))
	if err != nil {
		return record.Failure.Of(subject, "%v; mend --sip", err)
	}
	bound := cmp.Or(address.AddrPort().Addr().Unmap(), netip.IPv6Unspecified())
	switch {
	case bound.IsLoopback() && s.PublicIP.IsValid() && !s.PublicIP.IsLoopback():
		return record.Failure.Of(subject, "peers are told %s, but SIP and audio listen only on %s; use --sip 0.0.0.0:%d", s.PublicIP, bound, address.Port)
	case bound.IsLoopback():
		return record.Doubt.Of(subject, "only this machine can call %s; for a carrier, use --sip 0.0.0.0:%d", s.SIP, address.Port)
	case isPublic(s.PublicIP):
		return record.Fine.Of(subject, "peers are told %s; port %d and UDP ports %d-%d must be forwarded here", s.PublicIP, address.Port, s.RTPPorts.Low, s.RTPPorts.High)
	case s.PublicIP.IsValid():
		return record.Doubt.Of(subject, "--public-ip %s is a private address; a carrier on the internet needs your router's public one", s.PublicIP)
	}
	own := ownAddresses(bound)
	if i := slices.IndexFunc(own, isPublic); i >= 0 {
		return record.Fine.Of(subject, "this machine has the public address %s", own[i])
	}
	return record.Doubt.Of(subject, "this machine has only private addresses, so a carrier on the internet could not send it audio; set --public-ip")
}

// ownAddresses returns the addresses that a socket bound to one listens on.
func ownAddresses(bound netip.Addr) (own []netip.Addr) {
	if !bound.IsUnspecified() {
		return []netip.Addr{bound}
	}
	addresses, _ := net.InterfaceAddrs() // without them, none is known to be public
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && (bound.Is6() || prefix.Addr().Is4()) {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

func publicURL(ctx context.Context, s configs.Node) record.Finding {
	const subject = "public URL"
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	public, _ := url.Parse(string(s.PublicURL)) // checked when it was read
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", public.Hostname())
	switch {
	case err != nil:
		return record.Failure.Of(subject, "%v; add the name to DNS, or mend --public-url", err)
	case public.Scheme != "https" && !addresses[0].IsLoopback():
		return record.Doubt.Of(subject, "browsers give the microphone only to https pages, which cannot call %s; serve HTTPS", s.PublicURL)
	}
	return record.Fine.Of(subject, "%s is at %s", public.Hostname(), addresses[0].Unmap())
}
