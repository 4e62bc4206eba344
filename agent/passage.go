package agent

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"offhook/agent/provider"
	"offhook/agent/speakable"
	"offhook/internal/audio"
	"offhook/internal/record"
)

// A passage is one message of a reply: one request's text, or a fixed phrase. It remembers where
// its words lie in the reply's track, so that what was played can be told from what was not.
type passage struct {
	track   *audio.Track
	queue   chan string // sentences for the voice
	phrase  string      // set for a fixed phrase, whose audio is cached
	slot    int         // its place in the timeline, once it has one
	slotted bool

	mu        sync.Mutex
	sentences []sentence
	marks     []mark // the first is where its audio starts
	stages    stages
}

type sentence struct {
	text string // as the model wrote it
	end  int    // offset in the spoken text, in which sentences are joined by one space
}

// A mark is a point in the spoken text, and in the track.
type mark struct {
	text  int
	audio time.Duration
}

// stages is when each stage first produced something.
type stages struct{ asked, token, sentence, audio time.Time }

func newPassage(track *audio.Track) *passage {
	return &passage{track: track, queue: make(chan string, 16), stages: stages{asked: time.Now()}}
}

func (p *passage) stamp(stage *time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stage.IsZero() {
		*stage = time.Now()
	}
}

// add appends a sentence and returns what the voice should say for it, which may be nothing.
func (p *passage) add(text, language string) string {
	spoken := speakable.Expand(speakable.Clean(text), language)
	p.mu.Lock()
	defer p.mu.Unlock()
	end := p.spokenLength()
	if end > 0 && spoken != "" {
		end++
	}
	p.sentences = append(p.sentences, sentence{text, end + len(spoken)})
	return spoken
}

func (p *passage) spokenLength() int {
	if len(p.sentences) == 0 {
		return 0
	}
	return p.sentences[len(p.sentences)-1].end
}

// Write implements provider.Output.
func (p *passage) Write(ctx context.Context, data []byte) error {
	p.stamp(&p.stages.audio)
	return p.track.Write(ctx, data)
}

// Mark implements provider.Output.
func (p *passage) Mark(textBytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.marks = append(p.marks, mark{min(textBytes, p.spokenLength()), p.track.Progress().Written})
}

// reached returns how much of the spoken text lies before a point in the track.
func (p *passage) reached(played time.Duration) int {
	if len(p.marks) == 0 || played <= p.marks[0].audio {
		return 0
	}
	next := slices.IndexFunc(p.marks, func(m mark) bool { return m.audio > played })
	if next < 0 {
		last := p.marks[len(p.marks)-1]
		return min(last.text+int((played-last.audio)/provider.UsualPace), p.spokenLength())
	}
	from, to := p.marks[next-1], p.marks[next]
	return from.text + int(time.Duration(to.text-from.text)*(played-from.audio)/(to.audio-from.audio))
}

// heard returns the whole words that lie before a point in the track, and whether that is all.
func (p *passage) heard(played time.Duration) (text string, whole bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var b strings.Builder
	reached, start := p.reached(played), 0
	for _, s := range p.sentences {
		if reached < s.end {
			b.WriteString(wholeWords(s.text, len(s.text)*(reached-start)/(s.end-start)))
			return strings.TrimSpace(b.String()), false
		}
		b.WriteString(s.text)
		start = s.end
	}
	return strings.TrimSpace(b.String()), true
}

// wholeWords returns the words within the first n bytes of text.
func wholeWords(text string, n int) string {
	if strings.Contains(strings.TrimSpace(text), " ") || len(text) == utf8.RuneCountInString(text) {
		return text[:max(strings.LastIndexByte(text[:min(n+1, len(text))], ' '), 0)]
	}
	return strings.ToValidUTF8(text[:n], "") // a script with no spaces
}

// asked reports whether, at a point in the track, most of a question has just been played.
func (p *passage) asked(played time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	reached, start, question := p.reached(played), 0, false
	for _, s := range p.sentences {
		if s.end > start && reached > (start+s.end)/2 {
			question = strings.ContainsAny(s.text, "?？؟")
		}
		start = s.end
	}
	return question
}

// latency splits the wait from the end of the caller's speech to this passage's first sound.
func (p *passage) latency(spoke, firstAsked, began time.Time) *record.Latency {
	p.mu.Lock()
	defer p.mu.Unlock()
	between := func(from, to time.Time) int { return int(max(to.Sub(from), 0).Milliseconds()) }
	s := p.stages
	return &record.Latency{
		Recognition: between(spoke, firstAsked), Tools: between(firstAsked, s.asked), FirstToken: between(s.asked, s.token),
		Sentence: between(s.token, s.sentence), Voice: between(s.sentence, s.audio), Held: between(s.audio, began), Total: between(spoke, began),
	}
}
