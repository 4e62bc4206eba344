package media

import (
	cryptorand "crypto/rand"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/pion/rtcp"
)

// reportInterval is the mean time between reports (RFC 3550 §6.2).
const reportInterval = 5 * time.Second

// A reporter is the state of a leg's RTCP.
type reporter struct {
	next        time.Time
	description *rtcp.SourceDescription
	sentBefore  int // packets, at the last report

	// The peer's last report.
	from     netip.AddrPort
	ssrc     uint32
	sentAt   uint32 // by its own clock; zero until it sends a sender report
	received time.Time
}

func newReporter(now time.Time, ssrc uint32) reporter {
	return reporter{next: now.Add(spread(reportInterval / 2)), description: rtcp.NewCNAMESourceDescription(ssrc, cryptorand.Text())}
}

// spread keeps calls that began together from reporting together (RFC 3550 §6.3.1).
func spread(d time.Duration) time.Duration { return d/2 + rand.N(d) }

func ntpTime(t time.Time) uint64 {
	const unixEpoch = 2208988800
	return uint64(t.Unix()+unixEpoch)<<32 | uint64(t.Nanosecond())<<32/uint64(time.Second)
}

func ntpMiddle(ntp uint64) uint32 { return uint32(ntp >> 16) }

// reportRoute says how reports reach the peer. The address is invalid if they cannot.
func (l *RTPLeg) reportRoute() (transport, netip.AddrPort) {
	switch s, r := l.stream, &l.reporter; {
	case s.Control == s.Remote: // RFC 5761
		return l.media, l.latch.peer
	case l.latch.peer == s.Remote:
		return l.control, s.Control
	case r.ssrc == l.latch.admitted.ssrc: // behind NAT, only the peer's own reports show the way
		return l.control, r.from
	default:
		return l.control, netip.AddrPort{}
	}
}

// report sends a sender or a receiver report when one is due, even on hold (RFC 3264 §5.1).
func (l *RTPLeg) report(now time.Time) error {
	r := &l.reporter
	if now.Before(r.next) {
		return nil
	}
	r.next = now.Add(spread(reportInterval))
	socket, to := l.reportRoute()
	if !reachable(l.stream.Remote) || !reachable(to) {
		return nil
	}
	var blocks []rtcp.ReceptionReport
	if block, ok := l.meter.receptionReport(); ok {
		if r.sentAt != 0 && r.ssrc == block.SSRC {
			block.LastSenderReport, block.Delay = r.sentAt, ntpMiddle(ntpTime(now)-ntpTime(r.received))
		}
		blocks = append(blocks, block)
	}
	var report rtcp.Packet = &rtcp.ReceiverReport{SSRC: l.sender.ssrc, Reports: blocks}
	if sent := l.meter.sent; sent > r.sentBefore {
		r.sentBefore, report = sent, &rtcp.SenderReport{
			SSRC: l.sender.ssrc, NTPTime: ntpTime(now), RTPTime: l.sender.timestampAt(now),
			PacketCount: uint32(sent), OctetCount: uint32(l.meter.sentBytes), Reports: blocks,
		}
	}
	compound, err := rtcp.Marshal([]rtcp.Packet{report, r.description})
	if err != nil {
		return err
	}
	return l.sendSealed(socket, to, compound)
}

// receiveReport reads the first packet of a compound one, which is the report (RFC 3550 §6.1).
func (l *RTPLeg) receiveReport(now time.Time, from netip.AddrPort, compound []byte) {
	var header rtcp.Header
	if from.Addr() != l.latch.peer.Addr() && from != l.stream.Control || header.Unmarshal(compound) != nil {
		return
	}
	l.lastHeard = now
	var (
		first    = compound[:min(len(compound), 4*(int(header.Length)+1))]
		sender   rtcp.SenderReport
		receiver rtcp.ReceiverReport
	)
	switch {
	case header.Type == rtcp.TypeSenderReport && sender.Unmarshal(first) == nil:
		receiver.SSRC, receiver.Reports = sender.SSRC, sender.Reports
	case header.Type == rtcp.TypeReceiverReport && receiver.Unmarshal(first) == nil:
	default:
		return
	}
	if r := &l.reporter; receiver.SSRC == l.latch.admitted.ssrc {
		r.from, r.ssrc, r.sentAt, r.received = from, receiver.SSRC, ntpMiddle(sender.NTPTime), now
	}
	for _, block := range receiver.Reports {
		if block.SSRC == l.sender.ssrc {
			l.meter.takeReport(now, block)
		}
	}
}
