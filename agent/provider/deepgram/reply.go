package deepgram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"offhook/agent/provider"
)

// stallTimeout is how long Aura may send nothing while it owes audio.
const stallTimeout = 3 * time.Second

// A reply is one call of Speak. Each sentence is sent at once. One Flush is under way at a time,
// so the first sentence is spoken without delay and the rest share few flushes.
type reply struct {
	*speech
	ctx       context.Context
	sentences <-chan string // nil once it is closed
	out       provider.Output
	done      chan error

	taken   int        // bytes of the sentences so far, each with a space after it
	owed    []sentence // sent, and not known to be spoken
	flushed int        // how many of owed the Flush under way covers
	began   bool       // some of the audio of owed is written, so it cannot be sent again
	odd     []byte     // half a sample
	warning string
}

type sentence struct {
	text string
	end  int // its place in the reply's text
}

// play speaks the reply, on a second socket if the first fails and nothing would be repeated.
func (r *reply) play() error {
	err := r.attempt()
	if err != nil && r.ctx.Err() == nil && !r.began && !errors.Is(err, provider.ErrRefused) {
		err = r.attempt()
	}
	switch {
	case r.socket == nil || len(r.owed) == 0:
	case r.socket.clearing:
		// Aura does not promise an answer to each of two Clears, and only that would tell
		// this reply's audio from the next one's.
		r.discard()
	default:
		r.socket.clear()
	}
	return err
}

func (r *reply) attempt() error {
	if err := r.connect(r.ctx); err != nil {
		return err
	}
	r.flushed, r.odd, r.warning = 0, nil, ""
	for _, s := range r.owed {
		r.socket.speak(s.text)
	}
	stall := time.NewTimer(stallTimeout)
	defer stall.Stop()
	for r.sentences != nil || len(r.owed) > 0 {
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		if r.flush() {
			stall.Reset(stallTimeout)
		}
		var stalled <-chan time.Time
		if r.flushed > 0 {
			stalled = stall.C
		}
		select {
		case <-r.ctx.Done():
		case text, more := <-r.sentences:
			r.take(text, more)
		case frame, open := <-r.socket.Frames():
			if !open {
				return r.fail(r.socket.Err())
			}
			if err := r.receive(frame); err != nil {
				return err
			}
			if frame.Binary && !r.socket.clearing {
				stall.Reset(stallTimeout) // after the write, since waiting for playback is no stall
			}
		case <-stalled:
			return r.fail(r.service.Failed(fmt.Sprintf("sent no audio for %v%s", stallTimeout, r.warning)))
		}
	}
	return nil
}

func (r *reply) take(text string, more bool) {
	if !more {
		r.sentences = nil
		return
	}
	r.taken += len(text) + 1
	if strings.TrimSpace(text) != "" {
		r.owed = append(r.owed, sentence{text, r.taken - 1})
		r.socket.speak(text)
	}
}

// flush asks for the audio that is owed. It saves a socket's last Flush for the end of the reply.
func (r *reply) flush() bool {
	if r.flushed > 0 || len(r.owed) == 0 || r.sentences != nil && r.socket.flushesLeft() < 2 {
		return false
	}
	r.socket.flush()
	r.flushed = len(r.owed)
	r.dialAhead()
	return true
}

func (r *reply) receive(frame provider.Frame) error {
	sound, message := r.socket.open(frame)
	switch {
	case len(sound) > 0 && len(r.owed) > 0:
		return r.write(sound)
	case message.Type == "Flushed" && r.flushed > 0:
		r.out.Mark(r.owed[r.flushed-1].end)
		r.owed, r.flushed, r.began, r.backoff = r.owed[r.flushed:], 0, false, 0
	case message.Type == "Warning":
		r.warning = " (it warned: " + r.service.Quote(message.Description) + ")"
	case message.Type == "Error":
		return r.fail(r.service.Failed("reported an error (" + r.service.Quote(message.Description) + ")"))
	}
	return nil
}

func (r *reply) write(sound []byte) error {
	if len(r.odd) > 0 {
		sound = slices.Concat(r.odd, sound)
	}
	whole := len(sound) - len(sound)%r.format.SampleSize()
	if r.odd = sound[whole:]; whole == 0 || r.ctx.Err() != nil {
		return nil
	}
	r.began = true
	return r.out.Write(r.ctx, sound[:whole:whole])
}

// fail gives up the socket.
func (r *reply) fail(err error) error {
	r.discard()
	return err
}
