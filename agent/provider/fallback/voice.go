package fallback

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

// A Voice is a provider.Voice made of several.
type Voice struct{ Members []Member[provider.Voice] }

// A Keeper is an Output that keeps audio, and so must know when it is not in the first voice.
type Keeper interface{ StandIn() }

// First returns the voice that is used when all is well, and its outage if it has one.
func First(voice provider.Voice) (_ provider.Voice, outage error) {
	if v, ok := voice.(*Voice); ok {
		return v.Members[0].Adapter, v.Members[0].Health.Outage()
	}
	return voice, nil
}

// Open implements provider.Voice. A fallback is opened when it is first needed.
func (v *Voice) Open(ctx context.Context, format audio.Format, language string) provider.Speech {
	s := &speech{members: v.Members, format: format, opened: map[string]func() provider.Speech{}}
	for _, m := range v.Members {
		s.opened[m.Name] = sync.OnceValue(func() provider.Speech { return m.Adapter.Open(ctx, format, language) })
	}
	s.opened[inOrder(v.Members)[0].Name]()
	return s
}

type speech struct {
	members []Member[provider.Voice]
	format  audio.Format
	opened  map[string]func() provider.Speech
}

// Speak implements provider.Speech. If a member fails, the next starts at the word that it reached.
func (s *speech) Speak(ctx context.Context, sentences <-chan string, out provider.Output) error {
	var failed failures
	r := &reading{source: sentences, out: out, format: s.format}
	members := inOrder(s.members)
	for i, m := range members {
		r.began = sync.OnceFunc(func() {
			if keeper, ok := out.(Keeper); ok && m.Name != s.members[0].Name {
				keeper.StandIn()
			}
			note(ctx, "voice", s.members, m, failed)
		})
		err := r.through(ctx, s.opened[m.Name](), m.Patience, i < len(members)-1)
		if err == nil || ctx.Err() != nil {
			return err
		}
		m.Health.failed(err)
		failed.add(m.Name, err)
		r.skipSaid()
	}
	return failed
}

// A reading is one reply's text on its way through a chain of voices. It is each one's Output.
type reading struct {
	source <-chan string
	out    provider.Output
	format audio.Format
	began  func()
	base   int // bytes of the text that earlier voices said

	mu       sync.Mutex
	unsaid   []string // the sentences from base on
	complete bool     // source is closed
	// Of the voice that is reading.
	patience            time.Duration
	stall               *time.Timer
	owing, writing      bool
	marked              int // bytes of unsaid
	written, markedWhen time.Duration
}

// through has one voice read all that is unsaid, and gives it up at a stall if it can be replaced.
func (r *reading) through(ctx context.Context, voice provider.Speech, patience time.Duration, replaceable bool) error {
	var feeding sync.WaitGroup
	ctx, cancel := context.WithCancelCause(ctx)
	r.patience, r.marked, r.written, r.markedWhen = patience, 0, 0, 0
	r.stall = time.AfterFunc(patience, func() {
		if replaceable {
			cancel(errStalled)
		}
	})
	defer r.stall.Stop()
	defer feeding.Wait()
	defer cancel(nil)
	r.update(func() { r.owing = len(r.unsaid) > 0 })
	sentences := make(chan string, len(r.unsaid)+cap(r.source))
	for _, sentence := range r.unsaid {
		sentences <- sentence
	}
	feeding.Go(func() { r.feed(ctx, sentences) })
	if err := voice.Speak(ctx, sentences, r); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return context.Cause(ctx)
}

func (r *reading) feed(ctx context.Context, sentences chan<- string) {
	defer close(sentences)
	for {
		select {
		case <-ctx.Done():
			return
		case sentence, more := <-r.source:
			if !more {
				r.update(func() { r.complete = true })
				return
			}
			r.update(func() { r.unsaid, r.owing = append(r.unsaid, sentence), true })
			select {
			case sentences <- sentence:
			case <-ctx.Done():
			}
		}
	}
}

// update makes a change, and starts the wait for a stall anew if the voice has work to do.
// Waiting for the model or for playback is no fault of the voice.
func (r *reading) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if r.stall.Stop(); (r.owing || r.complete) && !r.writing {
		r.stall.Reset(r.patience)
	}
}

func (r *reading) Write(ctx context.Context, data []byte) error {
	r.began()
	r.update(func() { r.writing, r.owing, r.written = true, false, r.written+r.format.Duration(len(data)) })
	defer r.update(func() { r.writing = false })
	return r.out.Write(ctx, data)
}

func (r *reading) Mark(textBytes int) {
	r.update(func() { r.marked, r.markedWhen = textBytes, r.written })
	r.out.Mark(r.base + textBytes)
}

// skipSaid moves past the whole words that a failed voice wrote. Beyond its last mark, that is
// estimated from its pace.
func (r *reading) skipSaid() {
	pace := provider.UsualPace
	if r.marked > 0 && r.markedWhen > 0 {
		pace = r.markedWhen / time.Duration(r.marked)
	}
	said := r.marked + int((r.written-r.markedWhen)/pace)
	for len(r.unsaid) > 0 && said >= len(r.unsaid[0]) {
		size := len(r.unsaid[0]) + 1
		said, r.base, r.unsaid = said-size, r.base+size, r.unsaid[1:]
	}
	if len(r.unsaid) > 0 && said > 0 {
		sentence := r.unsaid[0]
		cut := strings.LastIndexByte(sentence[:said+1], ' ') + 1
		if !strings.Contains(sentence, " ") && len(sentence) > utf8.RuneCountInString(sentence) {
			cut = len(strings.ToValidUTF8(sentence[:said], "")) // a script with no spaces
		}
		r.base, r.unsaid[0] = r.base+cut, sentence[cut:]
	}
	r.out.Mark(r.base)
}
