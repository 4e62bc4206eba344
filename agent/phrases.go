package agent

import (
	"context"
	_ "embed"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"offhook/agent/provider"
	"offhook/agent/provider/fallback"
	"offhook/agent/speakable"
	"offhook/internal/audio"
	"offhook/media/resample"
)

const (
	maxPhrases     = 512
	maxPhraseAudio = 20 * time.Second
)

// Phrases keeps the audio of greetings and other fixed phrases, so that they start at once and
// can be said while their voice is down.
type Phrases struct {
	audio *lru.Cache[phraseKey, phrase]
	owner string
}

// A voice belongs to one tenant, so its phrases do too. PCMU and PCMA share a rate, and a key.
type phraseKey struct {
	voice          provider.Voice
	rate           int
	language, text string
}

type phrase struct {
	phraseAudio
	owner string
}

type phraseAudio struct {
	format audio.Format
	data   []byte
}

// A voicing is a voice as one call uses it.
type voicing struct {
	voice    provider.Voice
	format   audio.Format
	language string
	speech   func() provider.Speech
}

// NewPhrases returns an empty cache.
func NewPhrases() *Phrases {
	cache, _ := lru.New[phraseKey, phrase](maxPhrases) // it fails only on a size below 1
	return &Phrases{audio: cache}
}

// For returns the same cache, in which what is added belongs to an owner.
func (p *Phrases) For(owner string) *Phrases { return &Phrases{p.audio, owner} }

// Forget drops an owner's phrases.
func (p *Phrases) Forget(owner string) {
	for _, key := range p.audio.Keys() {
		if cached, ok := p.audio.Peek(key); ok && cached.owner == owner {
			p.audio.Remove(key)
		}
	}
}

// Warm synthesises the phrases that are not cached yet.
func (p *Phrases) Warm(ctx context.Context, voice provider.Voice, format audio.Format, language string, texts ...string) error {
	voice, outage := fallback.First(voice)
	if outage != nil {
		return outage
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	v := voicing{voice, format, language, sync.OnceValue(func() provider.Speech { return voice.Open(ctx, format, language) })}
	for _, text := range texts {
		if text = speakable.Clean(text); text != "" {
			if err := p.speak(ctx, v, text, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// speak writes a phrase to out, which may be nil. What a fallback says is never kept.
func (p *Phrases) speak(ctx context.Context, v voicing, text string, out provider.Output) error {
	first, _ := fallback.First(v.voice)
	key := phraseKey{first, v.format.Rate, v.language, text}
	if cached, ok := p.audio.Get(key); ok {
		if out == nil {
			return nil
		}
		return out.Write(ctx, convert(cached.phraseAudio, v.format))
	}
	parts := speakable.Split(text)
	sentences := make(chan string, len(parts))
	for _, part := range parts {
		if part = speakable.Clean(part); part != "" {
			sentences <- speakable.Expand(part, v.language)
		}
	}
	close(sentences)
	copied := &copier{out: out}
	if err := v.speech().Speak(ctx, sentences, copied); err != nil {
		return err
	}
	if ctx.Err() == nil && !copied.standIn && len(copied.data) > 0 && v.format.Duration(len(copied.data)) <= maxPhraseAudio {
		p.audio.Add(key, phrase{phraseAudio{v.format, copied.data}, p.owner})
	}
	return nil
}

func convert(a phraseAudio, to audio.Format) []byte {
	if a.format == to {
		return a.data
	}
	converter := resample.NewConverter(a.format, to)
	return converter.Flush(converter.Convert(nil, a.data))
}

// A copier keeps the audio that passes through it.
type copier struct {
	out     provider.Output
	data    []byte
	standIn bool
}

// StandIn implements fallback.Keeper.
func (c *copier) StandIn() { c.standIn = true }

func (c *copier) Write(ctx context.Context, data []byte) error {
	if c.data = append(c.data, data...); c.out == nil {
		return nil
	}
	return c.out.Write(ctx, data)
}

func (c *copier) Mark(textBytes int) {
	if c.out != nil {
		c.out.Mark(textBytes)
	}
}

// lastResort says "Sorry, we are having technical trouble. Please call again later." It was
// synthesised for this project with a Piper voice trained on the public-domain LJ Speech data.
//
//go:embed lastresort.ulaw
var lastResort []byte

// SampleSpeech returns a few seconds of English speech as PCMU, which must not be changed.
func SampleSpeech() []byte { return lastResort }

// playLastResort apologises when no voice can.
func playLastResort(ctx context.Context, line audio.Line) {
	track := audio.NewTrack(line.Format())
	if track.Write(ctx, convert(phraseAudio{audio.PCMU, lastResort}, line.Format())) != nil {
		return
	}
	track.Close()
	line.Play(track)
	select {
	case <-time.After(track.Progress().Written + tail):
	case <-ctx.Done():
	}
}
