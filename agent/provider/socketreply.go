package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"offhook/internal/safely"
)

// stallTimeout is how long a voice may send nothing while it owes audio.
const stallTimeout = 3 * time.Second

// A socketReply is one call of Speak. It has one batch under way at a time, so the first sentence
// is spoken without delay, the rest share few batches, and between two the socket can be changed.
type socketReply struct {
	*socketSpeech
	ctx       context.Context
	sentences <-chan string // nil once it is closed
	out       Output
	done      chan error

	taken   int         // bytes of the sentences so far, each with a space after it
	owed    []piece     // not known to be spoken; the batch holds the first of them
	batch   *voiceBatch // nil between batches
	retried bool        // the first of owed has failed once
}

// A piece is a sentence, or part of a long one.
type piece struct {
	text  string
	start int // its place in the reply's text
}

func (p piece) chars() int { return utf8.RuneCountInString(p.text) + 1 }

// play speaks the reply, and tries a batch on a second socket if nothing would be repeated.
func (r *socketReply) play() error {
	for r.ctx.Err() == nil {
		if r.sentences == nil && len(r.owed) == 0 {
			return nil
		}
		err := r.step()
		if err == nil || r.ctx.Err() != nil {
			continue
		}
		r.discard()
		if r.retried || r.batch != nil && r.batch.written > 0 || errors.Is(err, ErrRefused) {
			return err
		}
		r.batch, r.retried = nil, true
	}
	if r.batch != nil {
		r.dialect.Cancel()
	}
	return context.Cause(r.ctx)
}

// step sends what it can, and handles the next thing that happens.
func (r *socketReply) step() error {
	if err := r.send(); err != nil {
		return err
	}
	var frames <-chan Frame
	var due <-chan time.Time
	if r.socket != nil {
		frames = r.socket.Frames()
	}
	if b := r.batch; b != nil && b.ended {
		due = time.After(stallTimeout - time.Since(b.active))
	} else if b != nil {
		due = time.After(r.protocol.Linger - time.Since(b.said))
	}
	select {
	case <-r.ctx.Done():
	case text, more := <-r.sentences:
		r.take(text, more)
	case frame, open := <-frames:
		err := r.receive(frame, open)
		if err == nil || r.batch != nil {
			return err
		}
		r.discard() // it owed nothing, and the next batch dials again
	case <-due:
		if r.batch.ended {
			return r.service.Failed(fmt.Sprintf("sent no audio for %v%s", stallTimeout, r.batch.warning))
		}
	}
	return nil
}

func (r *socketReply) take(text string, more bool) {
	if !more {
		r.sentences = nil
		return
	}
	for _, part := range SplitText(text, MaxSaid) {
		if said := strings.TrimRight(part, " "); strings.TrimSpace(said) != "" {
			r.owed = append(r.owed, piece{said, r.taken})
		}
		r.taken += len(part)
	}
	r.taken++
}

// send begins a batch, adds to the open one or ends it.
func (r *socketReply) send() error {
	fresh := r.batch == nil && len(r.owed) > 0
	if fresh {
		if err := r.connect(r.ctx, r.owed[0].chars()); err != nil {
			return err
		}
		r.batch = &voiceBatch{format: r.format, out: r.out, active: time.Now()}
	}
	b := r.batch
	if b == nil || b.ended {
		return nil
	}
	lingering := func() bool { return time.Since(b.said) < r.protocol.Linger }
	if fresh || lingering() {
		for _, next := range r.owed[len(b.pieces):] {
			if next.chars() > r.dialect.Room() {
				break
			}
			r.dialect.Say(next.text + " ") // voices join texts exactly as they are sent
			b.pieces, b.said, b.active = append(b.pieces, next), time.Now(), time.Now()
		}
	}
	if !lingering() || r.sentences == nil || len(b.pieces) < len(r.owed) {
		r.dialect.End()
		b.ended = true
	}
	r.dialAhead()
	return nil
}

func (r *socketReply) receive(frame Frame, open bool) error {
	if !open {
		return r.socket.Err()
	}
	sound, err := r.dialect.Read(frame)
	b := r.batch
	if err != nil || b == nil {
		return err
	}
	if sound.Warning != "" {
		b.warning = " (it warned: " + r.service.Quote(sound.Warning) + ")"
	}
	if err := r.write(sound); err != nil {
		return err
	}
	if sound.Done {
		last := b.pieces[len(b.pieces)-1]
		r.out.Mark(last.start + len(last.text))
		r.owed, r.batch, r.retried, r.backoff = r.owed[len(b.pieces):], nil, false, 0
	}
	return nil
}

// write passes a sound on. That may wait for playback, and an open batch must end on time even so.
func (r *socketReply) write(sound Sound) error {
	b := r.batch
	if !b.ended && !sound.Done {
		ended := make(chan bool, 1)
		timer := time.AfterFunc(r.protocol.Linger-time.Since(b.said), func() {
			safely.Do(slog.Default(), r.dialect.End, r.socket.Fail)
			ended <- true
		})
		defer func() { b.ended = !timer.Stop() && <-ended }()
	}
	return b.write(r.ctx, sound)
}
