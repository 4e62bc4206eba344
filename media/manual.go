package media

import (
	"time"

	"offhook/internal/audio"
)

// A ManualLine is an audio.Line with no transport and no clock, for simulated calls. It detects,
// conceals and holds back echo as a call's line does.
type ManualLine struct{ line }

// NewManualLine returns a line on which time passes only when its methods say so.
func NewManualLine(format audio.Format) *ManualLine {
	l := &ManualLine{line{scratch: new(scratch)}}
	l.start(format)
	return l
}

// Format implements audio.Line.
func (l *ManualLine) Format() audio.Format { return l.format }

// Send returns the next d of what is played, valid until the line's next call.
func (l *ManualLine) Send(d time.Duration) []byte { return l.speak(d) }

// Receive takes a packet's audio.
func (l *ManualLine) Receive(data []byte) { l.hear(data) }

// Lose covers a packet that never came.
func (l *ManualLine) Lose(d time.Duration) { l.conceal(d) }
