package media

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"

	"offhook/internal/audio"
	"offhook/media/vad"
)

const (
	// maxFrame bounds what is judged at once, so that a long packet hides no change of voice.
	maxFrame = 30 * time.Millisecond
	// echoHold is how long apparent echo is kept back, in case it was the start of speech.
	echoHold = 40 * time.Millisecond
)

// A scratch is working memory that the lines of one clock share. With hundreds of calls, memory
// that a call touches once a packet has left the CPU's cache by the next.
type scratch struct {
	frame, datagram []byte
	pcm             []int16
	packet          rtp.Packet
	detection       vad.Scratch
}

// A line is the half of a leg that knows no codec or transport: it plays the track, detects the
// voice and feeds the ear. Its unexported methods belong to the clock.
type line struct {
	ear   atomic.Pointer[attachedEar]
	track atomic.Pointer[audio.Track]
	tap   atomic.Pointer[Tap]

	*scratch
	format    audio.Format
	detector  *vad.Detector
	concealer concealer
	echo      []byte // kept back from the ear
}

// An attachedEar remembers what its ear was last told, so that each ear starts with VoiceOn and learns of a hold.
type attachedEar struct {
	audio.Ear
	speaking, held bool
}

// Listen sends all that is heard from now on to ear, or to nobody if it is nil. A call to the
// last ear may still be under way when it returns.
func (l *line) Listen(ear audio.Ear) {
	if ear == nil {
		l.ear.Store(nil)
		return
	}
	l.ear.Store(&attachedEar{Ear: ear})
}

// Play makes track, which is in the line's format, the one that is played. Nil plays silence.
func (l *line) Play(track *audio.Track) { l.track.Store(track) }

func (l *line) start(format audio.Format) {
	l.format, l.detector, l.concealer = format, vad.New(format.Rate, &l.detection), newConcealer(format.Rate)
}

// speak returns the next d of audio to send, valid until any line's next call.
func (l *line) speak(d time.Duration) []byte { return l.playFrom(l.track.Load(), d) }

// rest lets d pass with nothing sent.
func (l *line) rest(d time.Duration) { l.playFrom(nil, d) }

func (l *line) playFrom(track *audio.Track, d time.Duration) []byte {
	frame := l.silentFrame(d)
	if track != nil && track.Read(frame) > 0 {
		l.pcm = l.format.Decode(l.pcm[:0], frame)
	} else {
		samples := len(frame) / l.format.SampleSize()
		l.pcm = slices.Grow(l.pcm[:0], samples)[:samples]
		clear(l.pcm)
	}
	l.detector.Played(l.pcm)
	l.record(playedChannel)
	return frame
}

// record gives the frame in pcm to the tap, if there is one.
func (l *line) record(channel int) {
	if tap := l.tap.Load(); tap != nil {
		tap.put(channel, l.pcm)
	}
}

func (l *line) silentFrame(d time.Duration) []byte {
	size := l.format.Bytes(d)
	l.frame = slices.Grow(l.frame[:0], size)[:size]
	l.format.Silence(l.frame)
	return l.frame
}

func (l *line) hear(data []byte) {
	for frame := range slices.Chunk(data, l.format.Bytes(maxFrame)) {
		l.pcm = l.format.Decode(l.pcm[:0], frame)
		l.record(heardChannel)
		verdict := l.detector.Hear(l.pcm)
		l.concealer.remember(l.pcm, verdict == vad.Quiet)
		l.pass(frame, verdict)
	}
}

func (l *line) silence(d time.Duration) { l.hear(l.silentFrame(d)) }

func (l *line) conceal(d time.Duration) {
	l.pcm = l.concealer.fill(l.pcm[:0], l.format.Bytes(d)/l.format.SampleSize())
	l.frame = l.format.Encode(l.frame[:0], l.pcm)
	l.hear(l.frame)
}

func (l *line) press(key rune) {
	if ear := l.ear.Load(); ear != nil {
		ear.Key(key)
	}
}

func (l *line) hold(held bool) {
	if ear := l.ear.Load(); ear != nil && ear.held != held {
		ear.held = held
		ear.Hold(held)
	}
}

// pass hands a frame to the ear untouched, unless it is echo, which would be recognised as words.
func (l *line) pass(frame []byte, verdict vad.Verdict) {
	ear := l.ear.Load()
	if ear == nil {
		l.echo = l.echo[:0]
		return
	}
	due := len(l.echo)
	if verdict == vad.Echo {
		l.echo = append(l.echo, frame...)
		due = len(l.echo) - l.format.Bytes(echoHold)
	}
	if due > 0 {
		if verdict == vad.Echo || verdict == vad.Quiet {
			l.format.Silence(l.echo[:due])
		}
		ear.Hear(l.echo[:due])
		l.echo = l.echo[:copy(l.echo, l.echo[due:])]
	}
	if verdict != vad.Echo {
		ear.Hear(frame)
	}
	if speaking := verdict == vad.Speech; speaking != ear.speaking {
		change := audio.VoiceOff
		if ear.speaking = speaking; speaking {
			change = audio.VoiceOn
		}
		ear.Voice(change)
	}
}
