package provider

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"offhook/internal/audio"
)

// maxSkipped is how many bytes of text may lie between one timed word and the next. A word that is
// further off is taken for one that the voice has rewritten.
const maxSkipped = 32

// A voiceBatch is sentences that a voice speaks as one. It writes their audio, and marks their words.
type voiceBatch struct {
	format audio.Format
	out    Output

	pieces       []piece
	said, active time.Time // when text was last sent, and when text or audio last passed
	ended        bool
	warning      string

	written       int
	odd           []byte    // half a sample
	piece, offset int       // how far the timed words have been found
	pending       []wordEnd // words whose audio is not all written
}

// A wordEnd is a place in the reply's text, and in the batch's audio, in bytes.
type wordEnd struct{ text, audio int }

// write passes a sound on, cut where words end so that each mark falls in its place.
func (b *voiceBatch) write(ctx context.Context, sound Sound) error {
	for _, word := range sound.Words {
		b.locate(word)
	}
	data := sound.Audio
	if len(b.odd) > 0 {
		data = slices.Concat(b.odd, data)
	}
	whole := len(data) - len(data)%b.format.SampleSize()
	data, b.odd = data[:whole], data[whole:]
	for b.mark(); len(data) > 0; b.mark() {
		size := len(data)
		if len(b.pending) > 0 {
			size = min(size, b.pending[0].audio-b.written)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b.written += size
		if err := b.out.Write(ctx, data[:size:size]); err != nil {
			return err
		}
		data, b.active = data[size:], time.Now() // waiting for playback is no stall
	}
	return nil
}

// mark reports the last word that has been written. Of timings that came late, only it is near.
func (b *voiceBatch) mark() {
	passed := 0
	for passed < len(b.pending) && b.pending[passed].audio <= b.written {
		passed++
	}
	if passed > 0 {
		b.out.Mark(b.pending[passed-1].text)
		b.pending = b.pending[passed:]
	}
}

// locate finds a timed word or character in the text, and notes it if it completes a word.
func (b *voiceBatch) locate(word Word) {
	text := strings.TrimSpace(word.Text)
	for i, from, skipped := b.piece, b.offset, 0; text != "" && i < len(b.pieces); i, from = i+1, 0 {
		p := b.pieces[i]
		at := strings.Index(p.text[from:], text)
		if at < 0 {
			skipped += len(p.text) - from
			continue
		}
		if skipped+at <= maxSkipped {
			b.piece, b.offset = i, from+at+len(text)
			next, size := utf8.DecodeRuneInString(p.text[b.offset:])
			if size == 0 || unicode.In(next, unicode.White_Space, unicode.Han, unicode.Hiragana, unicode.Katakana) {
				b.pending = append(b.pending, wordEnd{p.start + b.offset, b.format.Bytes(word.End)})
			}
		}
		return
	}
}
