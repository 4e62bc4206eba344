package media

import (
	"slices"
	"time"

	"offhook/internal/audio"
	"offhook/media/g722"
	"offhook/media/opus"
	"offhook/media/resample"
)

// A Codec is an audio codec, by its name in SDP.
type Codec string

// The codecs that an RTP leg speaks.
const (
	PCMU Codec = "PCMU"
	PCMA Codec = "PCMA"
	G722 Codec = "G722"
	Opus Codec = "opus"
)

var codecs = map[Codec]struct {
	format    audio.Format // of a line that starts with it
	clockRate int
}{
	PCMU: {audio.PCMU, 8000},
	PCMA: {audio.PCMA, 8000},
	G722: {audio.Linear(g722.Rate), 8000}, // half its sample rate (RFC 3551 §4.5.2)
	Opus: {opus.Format, opus.ClockRate},
}

// Format returns the format of a line that starts with the codec.
func (c Codec) Format() audio.Format { return codecs[c].format }

// ClockRate returns the rate of the codec's RTP timestamps, or 0 for an unknown codec.
func (c Codec) ClockRate() int { return codecs[c].clockRate }

// ticks returns a duration in the units of the codec's timestamps.
func (c Codec) ticks(d time.Duration) uint32 {
	return uint32(d.Milliseconds() * int64(c.ClockRate()) / 1000)
}

// A transcoder converts between a line's format and a codec's payloads; for Opus, which is coded
// off the clock, between the line's format and linear audio. Results last until the next call.
type transcoder struct {
	codec            Codec
	line, format     audio.Format
	toLine, fromLine *resample.Converter
	encoder          g722.Encoder
	decoder          g722.Decoder
	pcm              []int16
	linear, result   []byte
}

func newTranscoder(codec Codec, line audio.Format) *transcoder {
	format := codecs[codec].format
	return &transcoder{codec: codec, line: line, format: format, toLine: resample.NewConverter(format, line), fromLine: resample.NewConverter(line, format)}
}

func (t *transcoder) encode(frame []byte) []byte {
	t.result = t.fromLine.Convert(t.result[:0], frame)
	// A change of rate holds back a little of the first frame.
	if short := t.format.Bytes(t.line.Duration(len(frame))) - len(t.result); short > 0 {
		t.result = slices.Insert(t.result, 0, make([]byte, short)...)
		t.format.Silence(t.result[:short])
	}
	if t.codec == G722 {
		t.pcm = t.format.Decode(t.pcm[:0], t.result)
		t.result = t.encoder.Encode(t.result[:0], t.pcm)
	}
	return t.result
}

func (t *transcoder) decode(payload []byte) []byte {
	if t.codec == G722 {
		t.pcm = t.decoder.Decode(t.pcm[:0], payload)
		t.linear = t.format.Encode(t.linear[:0], t.pcm)
		payload = t.linear
	}
	t.result = t.toLine.Convert(t.result[:0], payload)
	return t.result
}
