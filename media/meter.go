package media

import (
	"math"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"offhook/internal/record"
)

const (
	// Longer steps in the sequence are a new numbering, not loss (RFC 3550 §A.1).
	maxDropout  = 3000
	maxMisorder = 64
	// maxTransitStep is the greatest change of delay that is jitter, and not a new time base.
	maxTransitStep = time.Second
)

// A meter counts a leg's packets. The clock writes it, and anyone may read it.
type meter struct {
	mu         sync.Mutex
	codec      Codec
	packetTime time.Duration

	sent, sentBytes    int
	received, expected int // over every source
	source             reception
	jitter             mean // in seconds, like roundTrip

	remote    *rtcp.ReceptionReport // the peer's latest about us
	roundTrip mean
}

// A reception is the state of the source being received (RFC 3550 §A.3, §A.8).
type reception struct {
	ssrc, highest                  uint32
	seen                           uint64 // a bit for each of the latest packets, highest first
	received, expected             int
	reportedReceived, reportedUpTo int

	arrival   time.Time // of the last audio
	timestamp uint32
	jitter    float64 // in seconds
}

type mean struct{ sum, count float64 }

func (m *mean) add(v float64) { m.sum, m.count = m.sum+v, m.count+1 }
func (m *mean) get() float64  { return m.sum / max(m.count, 1) }

func (m *meter) configure(s *Stream) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.codec, m.packetTime, m.source.arrival = s.Codec, s.PacketTime, time.Time{}
}

func (m *meter) countSent(payloadSize int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sent, m.sentBytes = m.sent+1, m.sentBytes+payloadSize
}

// countReceived counts a packet, unless it is a copy. Only audio has timestamps that show jitter.
func (m *meter) countReceived(now time.Time, h *rtp.Header, isAudio bool, clockRate int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.source
	ahead := int(int16(h.SequenceNumber - uint16(s.highest)))
	switch {
	case s.received == 0 || h.SSRC != s.ssrc || ahead > maxDropout || ahead <= -maxMisorder:
		// What came before the first packet was never expected, so it counts as seen.
		*s = reception{ssrc: h.SSRC, highest: uint32(h.SequenceNumber), seen: math.MaxUint64, expected: 1}
		m.expected++
	case ahead > 0:
		s.highest, s.seen = s.highest+uint32(ahead), s.seen<<ahead|1
		s.expected, m.expected = s.expected+ahead, m.expected+ahead
	case s.seen&(1<<-ahead) != 0:
		return
	default:
		s.seen |= 1 << -ahead
	}
	s.received, m.received = s.received+1, m.received+1
	if !isAudio {
		return
	}
	step := math.Abs(now.Sub(s.arrival).Seconds() - float64(int32(h.Timestamp-s.timestamp))/float64(clockRate))
	if step < maxTransitStep.Seconds() {
		s.jitter += (step - s.jitter) / 16
		m.jitter.add(s.jitter)
	}
	s.arrival, s.timestamp = now, h.Timestamp
}

// receptionReport describes what has arrived since the last one, if anything has.
func (m *meter) receptionReport() (_ rtcp.ReceptionReport, ok bool) {
	const maxLost = 1<<23 - 1
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.source
	received, expected := s.received-s.reportedReceived, s.expected-s.reportedUpTo
	s.reportedReceived, s.reportedUpTo = s.received, s.expected
	return rtcp.ReceptionReport{
		SSRC: s.ssrc, LastSequenceNumber: s.highest, Jitter: uint32(s.jitter * float64(m.codec.ClockRate())),
		FractionLost: uint8(max(expected-received, 0) << 8 / max(expected, 1)), TotalLost: uint32(min(s.expected-s.received, maxLost)),
	}, received > 0
}

// takeReport notes the peer's view of our stream (RFC 3550 §6.4.1).
func (m *meter) takeReport(now time.Time, r rtcp.ReceptionReport) {
	const unit, longest = 1 << 16, 10 // parts of a second, and seconds
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remote = &r
	// The clock's slots can make a very short trip seem less than none.
	trip := float64(int32(ntpMiddle(ntpTime(now))-r.LastSenderReport-r.Delay)) / unit
	if r.LastSenderReport != 0 && trip > -2*slot.Seconds() && trip < longest {
		m.roundTrip.add(max(trip, 0))
	}
}

// Quality reports on the call so far. It may be called after Close.
func (l *RTPLeg) Quality() record.Quality {
	m := &l.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	q := record.Quality{
		Codec: string(m.codec), PacketsSent: m.sent, PacketsReceived: m.received, PacketsLost: m.expected - m.received,
		LossPercent: percent(m.expected-m.received, m.expected), JitterMS: hundredths(1000 * m.jitter.get()),
	}
	loss, jitter := q.LossPercent, q.JitterMS
	if r := m.remote; r != nil {
		lost := int(int32(r.TotalLost<<8) >> 8) // 24 bits with a sign, since copies count against it
		q.RemoteLossPercent = new(percent(min(max(lost, 0), m.sent), m.sent))
		q.RemoteJitterMS = new(hundredths(1000 * float64(r.Jitter) / float64(m.codec.ClockRate())))
		loss, jitter = max(loss, *q.RemoteLossPercent), max(jitter, *q.RemoteJitterMS)
	}
	if m.roundTrip.count > 0 {
		q.RoundTripMS = new(hundredths(1000 * m.roundTrip.get()))
	}
	if m.received > 0 {
		// A jitter buffer holds about twice the jitter.
		q.MOS = hundredths(estimateMOS(loss, 1000*(m.roundTrip.get()/2+m.packetTime.Seconds())+2*jitter))
	}
	return q
}

// estimateMOS is the E-model (ITU-T G.107) at its defaults, with Cole and Rosenbluth's fit for
// one-way delay, and the robustness to random loss of G.711 with concealment (G.113 Appendix I).
func estimateMOS(lossPercent, delayMS float64) float64 {
	const best, robustness = 93.2, 25.1
	r := max(best-0.024*delayMS-0.11*max(delayMS-177.3, 0)-95*lossPercent/(lossPercent+robustness), 0)
	return max(1+0.035*r+7e-6*r*(r-60)*(100-r), 1)
}

func percent(part, whole int) float64 {
	return hundredths(100 * float64(part) / float64(max(whole, 1)))
}
func hundredths(v float64) float64 { return math.Round(100*v) / 100 }
