package agent

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/agent/speakable"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/safely"
)

// A speaker is the outlet of a spoken reply. It synthesises the reply's passages, in order, into
// one track, while the model and the tools go on.
type speaker struct {
	session *Session
	track   *audio.Track
	// confirmed waits for the verdict on the caller's turn.
	confirmed func() bool

	// Used by the reply's goroutine alone.
	ctx      context.Context
	queue    chan *passage
	result   chan error
	current  *passage
	splitter speakable.Splitter

	mu       sync.Mutex
	passages []*passage
}

// start begins to synthesise, until ctx ends or finish is called.
func (s *speaker) start(ctx context.Context) {
	// Each round may be retried and have a filler, and none of them may wait for playback.
	s.ctx, s.queue, s.result = ctx, make(chan *passage, 4*configs.MaxToolRounds), make(chan error, 1)
	go func() {
		var failure error
		for p := range s.queue {
			if failure == nil {
				failure = safely.Run(s.session.log, func() error { return s.synthesise(ctx, p) })
			}
			for range p.queue { // unblock the writer
			}
		}
		s.track.Close()
		s.result <- failure
	}()
}

func (s *speaker) synthesise(ctx context.Context, p *passage) (err error) {
	s.session.voiceInUse <- struct{}{} // the reply before may not have let go of it yet
	defer func() { <-s.session.voiceInUse }()
	p.Mark(0)
	if p.phrase != "" {
		err = s.session.phrases.speak(ctx, s.session.voicing(), p.phrase, p)
	} else {
		err = s.session.speech().Speak(ctx, p.queue, p)
	}
	if err != nil {
		return fmt.Errorf("the voice failed: %w", err)
	}
	p.Mark(math.MaxInt)
	return nil
}

// finish waits until all is synthesised.
func (s *speaker) finish() error {
	if s.current != nil { // after a panic
		close(s.current.queue)
	}
	close(s.queue)
	return <-s.result
}

func (s *speaker) enqueue(p *passage) {
	s.mu.Lock()
	s.passages = append(s.passages, p)
	s.mu.Unlock()
	s.queue <- p
}

func (s *speaker) begin() { s.current = newPassage(s.track) }

func (s *speaker) write(delta provider.Delta) {
	if delta.Text != "" {
		s.current.stamp(&s.current.stages.token)
	}
	for _, sentence := range s.splitter.Write(delta.Text) {
		s.speak(sentence)
	}
	if delta.Calling {
		s.speak(s.splitter.Flush())
	}
}

func (s *speaker) speak(sentence string) {
	p := s.current
	if sentence == "" {
		return
	}
	spoken := p.add(sentence, s.session.config.Language)
	if spoken == "" {
		return
	}
	if p.stages.sentence.IsZero() {
		p.stamp(&p.stages.sentence)
		s.enqueue(p)
	}
	select {
	case p.queue <- spoken:
	case <-s.ctx.Done():
	}
}

func (s *speaker) end(context.Context) bool {
	s.speak(s.splitter.Flush())
	p := s.current
	close(p.queue)
	s.current = nil
	if !s.confirmed() {
		return false
	}
	if !p.stages.sentence.IsZero() {
		s.reserve(p)
	}
	return true
}

func (s *speaker) reserve(p *passage) {
	text := ""
	for _, sentence := range p.sentences {
		text += sentence.text
	}
	p.slot, p.slotted = s.session.conversation.Reserve(text), true
}

func (s *speaker) proceed(ctx context.Context) bool { return s.session.unpaused.wait(ctx) }

func (s *speaker) fill(text string) {
	if progress := s.track.Progress(); progress.Written-progress.Played < fillerAfter {
		s.say(text)
	}
}

func (s *speaker) working(filler string) (done func()) {
	s.session.toolFiller.Store(&filler)
	return func() { s.session.toolFiller.Store(nil) }
}

// say adds a fixed phrase.
func (s *speaker) say(text string) {
	if p := s.sayUnrecorded(text); p != nil {
		s.reserve(p)
	}
}

// sayUnrecorded adds a fixed phrase without using the conversation. It returns nil for an empty one.
func (s *speaker) sayUnrecorded(text string) *passage {
	p := newPassage(s.track)
	close(p.queue)
	if p.phrase = speakable.Clean(text); p.phrase == "" {
		return nil
	}
	for _, sentence := range speakable.Split(text) {
		p.add(sentence, s.session.config.Language)
	}
	s.enqueue(p)
	return p
}

// pause adds silence, before anything is said.
func (s *speaker) pause(d time.Duration) error {
	format := s.track.Format()
	return s.track.Write(s.ctx, format.Encode(nil, make([]int16, format.Bytes(d)/format.SampleSize())))
}

// asked reports whether the caller has just heard a question.
func (s *speaker) asked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	played := s.track.Progress().Played
	for _, p := range slices.Backward(s.passages) {
		if text, _ := p.heard(played); text != "" {
			return p.asked(played)
		}
	}
	return false
}

// said returns the words that have been played, in whole or in part.
func (s *speaker) said() string {
	return s.heard(s.track.Progress().Played + 500*time.Millisecond) // where a word lies is an estimate
}

// heard returns the whole words that lie before a point in the track.
func (s *speaker) heard(played time.Duration) (text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.passages {
		heard, _ := p.heard(played)
		text += heard + " "
	}
	return text
}

// settle puts what was played in the timeline. spoke is when the caller stopped, for a reply to them.
func (s *speaker) settle(spoke, asked time.Time, cut bool) {
	progress := s.track.Progress()
	// A filler does not end the wait: the model's first words do.
	answer := slices.IndexFunc(s.passages, func(p *passage) bool { return p.phrase == "" })
	for i, p := range s.passages {
		if !p.slotted {
			continue
		}
		text, whole := p.heard(progress.Played)
		entry := record.Entry{Role: record.Assistant, Text: text, At: p.stages.audio, Interrupted: !whole}
		if i == len(s.passages)-1 && cut {
			entry.Interrupted = true // the model had more to say
		}
		if i == 0 || entry.At.Before(progress.Began) {
			entry.At = progress.Began
		}
		if i == answer && !spoke.IsZero() && !p.stages.audio.IsZero() {
			entry.Latency = p.latency(spoke, asked, entry.At)
		}
		s.session.conversation.Settle(p.slot, entry)
	}
}
