package caller

import (
	"sync"
	"time"

	"offhook/internal/audio"
	"offhook/media/g722"
	"offhook/media/opus"
	"offhook/media/resample"
)

// A Codec is an RTP payload type (RFC 3551 §6). Any can be offered; only those named here can be spoken.
type Codec uint8

// The codecs that a phone speaks.
const (
	PCMU Codec = 0
	PCMA Codec = 8
	G722 Codec = 9
	Opus Codec = 111 // a dynamic type, so only in calls that the phone places
)

// encodings are the spoken codecs' names in SDP.
var encodings = map[Codec]string{PCMU: "PCMU/8000", PCMA: "PCMA/8000", G722: "G722/8000", Opus: "opus/48000/2"}

// clockRate is that of the timestamps. G.722's is half its sample rate (RFC 3551 §4.5.2).
func (c Codec) clockRate() uint32 {
	if c == Opus {
		return opus.ClockRate
	}
	return Rate
}

func (c Codec) packetTicks() uint32 { return c.clockRate() / uint32(time.Second/PacketTime) }

// law returns the format of G.711.
func (c Codec) law() audio.Format {
	if c == PCMA {
		return audio.PCMA
	}
	return audio.PCMU
}

// lawCodes have G.711's code for every sample. Working one out takes branches that noise makes unpredictable.
var lawCodes = [...]func() *[1 << 16]byte{PCMU: tabulate(PCMU), PCMA: tabulate(PCMA)}

func tabulate(codec Codec) func() *[1 << 16]byte {
	return sync.OnceValue(func() *[1 << 16]byte {
		samples := make([]int16, 1<<16)
		for i := range samples {
			samples[i] = int16(i)
		}
		return (*[1 << 16]byte)(codec.law().Encode(nil, samples))
	})
}

// An encoder codes one line's speech as it is sent. Opus is too dear for that: see packetsOf.
type encoder struct {
	widener *resample.Resampler
	wide    []int16
	g722    g722.Encoder
}

// encode appends the payload for samples at Rate.
func (e *encoder) encode(payload []byte, codec Codec, pcm []int16) []byte {
	if codec != G722 {
		codes := lawCodes[codec]()
		for _, sample := range pcm {
			payload = append(payload, codes[uint16(sample)])
		}
		return payload
	}
	if e.widener == nil {
		e.widener = resample.New(Rate, g722.Rate)
		e.widener.Process(nil, make([]int16, packetSamples)) // it holds back a little of its first samples
	}
	e.wide = e.widener.Process(e.wide[:0], pcm)
	return e.g722.Encode(payload, e.wide)
}

// A decoder decodes what one line hears.
type decoder struct {
	g722   g722.Decoder
	opus   *opus.Decoder
	linear []byte
	pcm    []int16
}

// decode returns a payload's samples, at the codec's own rate and valid until the next call, and
// their length. A payload that is not audio has none.
func (d *decoder) decode(codec Codec, payload []byte) (pcm []int16, length time.Duration) {
	rate := Rate
	switch codec {
	case PCMU, PCMA:
		d.pcm = codec.law().Decode(d.pcm[:0], payload)
	case G722:
		d.pcm, rate = d.g722.Decode(d.pcm[:0], payload), g722.Rate
	case Opus:
		if d.opus == nil {
			d.opus = opus.NewDecoder()
		}
		d.linear, _ = d.opus.Decode(d.linear[:0], payload) // a bad packet gives no samples
		d.pcm, rate = opus.Format.Decode(d.pcm[:0], d.linear), opus.Format.Rate
	default:
		return nil, 0
	}
	return d.pcm, time.Duration(len(d.pcm)) * time.Second / time.Duration(rate)
}
