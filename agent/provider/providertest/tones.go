package providertest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

// The fakes speak and hear a language of a few words, each a steady level followed by a gap. It
// survives G.711 and resampling, and comes out as nothing or nonsense in the wrong format.
var vocabulary = []string{"apple", "garden", "window", "yellow", "river", "café"}

// WordTime is how long each word of Speak takes, with its gap.
const WordTime = toneTime + 2*toneBlock

const (
	toneTime  = 200 * time.Millisecond
	toneBlock = 20 * time.Millisecond
	toneStep  = 3000
)

// plain returns the words of a text, without case or punctuation.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(" .,?!", r) }), " ")
}

// Speak returns the audio of a text.
func Speak(format audio.Format, text string) (sound []byte) {
	samples := func(d time.Duration) int { return format.Bytes(d) / format.SampleSize() }
	for word := range strings.FieldsSeq(plain(text)) {
		level := int16(toneStep * (slices.Index(vocabulary, word) + 1))
		sound = format.Encode(sound, slices.Repeat([]int16{level}, samples(toneTime)))
		sound = format.Encode(sound, make([]int16, samples(WordTime-toneTime)))
	}
	return sound
}

// FormatOf returns the format that a request names, given the provider's names for 16-bit PCM,
// mu-law and A-law.
func (s *Server) FormatOf(encoding, rate string, names ...string) audio.Format {
	index := slices.Index(names, encoding)
	hertz, err := strconv.Atoi(rate)
	if index < 0 || err != nil {
		s.T.Errorf("no such format: %q at %q", encoding, rate)
		return audio.PCMU
	}
	return audio.Format{Encoding: audio.Encoding(index), Rate: hertz}
}

// An Ear recognises the audio of Speak as it comes.
type Ear struct {
	Format audio.Format
	Words  []provider.Word
	Heard  time.Duration

	held       []byte
	level, run int
}

// Hear takes audio, and calls each, unless it is nil, after every 20 ms.
func (e *Ear) Hear(sound []byte, each func()) {
	size := e.Format.Bytes(toneBlock)
	for e.held = append(e.held, sound...); len(e.held) >= size; e.held = e.held[size:] {
		level := (int(e.Format.Decode(nil, e.held[size/2:size/2+2])[0]) + toneStep/2) / toneStep
		if level != e.level {
			if e.level > 0 && e.level <= len(vocabulary) && time.Duration(e.run)*toneBlock > toneTime/2 {
				e.Words = append(e.Words, provider.Word{Text: vocabulary[e.level-1], End: e.Heard})
			}
			e.level, e.run = level, 0
		}
		e.run++
		if e.Heard += toneBlock; each != nil {
			each()
		}
	}
}

// Text joins the words.
func (e *Ear) Text() string {
	var texts []string
	for _, word := range e.Words {
		texts = append(texts, word.Text)
	}
	return strings.Join(texts, " ")
}

// Silence returns how long it has been quiet since the last of the words, if there are any.
func (e *Ear) Silence() time.Duration {
	if len(e.Words) == 0 || e.level != 0 {
		return 0
	}
	return e.Heard - e.Words[len(e.Words)-1].End
}
