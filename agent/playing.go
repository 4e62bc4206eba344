package agent

import (
	"slices"
	"strings"
	"sync"
	"time"

	"offhook/internal/record"
)

// lingers is how long a reply stays in Playing once it is in the timeline, which gives the
// timeline time to be stored.
const lingers = 2 * time.Second

// Playing tells any goroutine how far a call's latest replies have been played. A reply enters
// the timeline only at its end, so this is all there is of one that a crash cuts short.
type Playing struct {
	mu      sync.Mutex
	replies []*played
}

type played struct {
	speaker *speaker
	settled time.Time
}

// add follows a reply until a while after settled is called. p may be nil.
func (p *Playing) add(s *speaker) (settled func()) {
	if p == nil {
		return func() {}
	}
	reply := &played{speaker: s}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replies = append(p.current(), reply)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		reply.settled = time.Now()
	}
}

func (p *Playing) current() []*played {
	p.replies = slices.DeleteFunc(p.replies, func(r *played) bool { return !r.settled.IsZero() && time.Since(r.settled) > lingers })
	return p.replies
}

// Heard returns what the caller has heard of each reply, oldest first.
func (p *Playing) Heard() (entries []record.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.current() {
		progress := r.speaker.track.Progress()
		if text := strings.TrimSpace(r.speaker.heard(progress.Played)); text != "" {
			entries = append(entries, record.Entry{Role: record.Assistant, Text: text, At: record.Stamp(progress.Began), Interrupted: true})
		}
	}
	return entries
}
