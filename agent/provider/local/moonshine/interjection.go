package moonshine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The model learnt from whole sentences. Of a word or two it often makes nothing, or words that sound
// alike and that no caller would say over the agent, so such a clip is read with that in mind.
const (
	brief   = rate * 2     // samples, with the margins
	padding = rate * 2 / 5 // of silence on each side, which makes the clip more like those it knows
	// A familiar phrase is preferred unless its log probability is lower by more than favour, or under unlikely.
	favour, unlikely = 4.5, -10
	rivalry          = 5.5 // a backchannel that is lower by less than this still puts the words in doubt
	rarity           = 1   // is taken from a request's, since most brief speech over the agent's is a backchannel
	// The search for a familiar phrase follows beamWidth readings for up to maxSteps tokens.
	beamWidth, maxSteps = 12, 7
	maxRun              = 3 // phrases in a row, as in "Oh, okay, thanks"
)

// requests are familiar too, so that they are not taken for the nearest backchannel.
const requests = "wait stop no nope not but actually sorry pardon what why help wrong cancel repeat again please enough louder slower " +
	"holdon holdit holdup hangon hangup goback speakup slowdown startover startagain sayagain saythatagain comeagain excuseme " +
	"onemoment onesecond oneminute justamoment justasecond justaminute nevermind forgetit notnow notyet toofast thatswrong " +
	"operator agent human manager representative supervisor billing sales support customerservice " +
	"today tomorrow monday tuesday wednesday thursday friday saturday sunday"

// readInterjection returns the words in a brief sound that was made over the agent's speech, and whether they are in doubt.
func (m *Model) readInterjection(ctx context.Context, samples []float32) (text string, unsure bool, err error) {
	silence := make([]float32, padding)
	samples = slices.Concat(silence, samples, silence)
	start, err := m.listen(ctx, samples)
	if err != nil {
		return "", false, err
	}
	reluctant := start.best() == endToken
	start.next[endToken] = float32(math.Inf(-1))
	normalise(start.next)
	tokens, score, err := m.decode(ctx, start, len(samples))
	literal := candidate{m.vocabulary.text(tokens), score}
	if err != nil || m.phrases.holds(spelling(literal.text), true) {
		return literal.text, false, err
	}
	if reluctant && len(tokens) == 1 { // the least that it could say, once made to
		literal.text = ""
	}
	familiar, err := m.search(ctx, start, max(score-rivalry, unlikely), m.vocabulary.text(tokens))
	text, unsure = choose(literal, familiar, m.backchannels)
	return text, unsure, err
}

// A candidate is a text and its log probability.
type candidate struct {
	text  string
	score float64
}

// choose decides between a literal reading and its familiar rival, which has no text if there is none.
func choose(literal, familiar candidate, backchannels phrasebook) (text string, unsure bool) {
	if familiar.text != "" && familiar.score > literal.score-favour {
		return familiar.text, false
	}
	return literal.text, backchannels.holds(spelling(familiar.text), true)
}

// search returns the likeliest run of familiar phrases whose log probability is over least, if it finds one.
func (m *Model) search(ctx context.Context, start *reading, least float64, literal string) (found candidate, err error) {
	for beam, steps := []*reading{start}, 0; ; steps++ {
		var open []branch
		for _, r := range beam {
			letters := spelling(m.vocabulary.text(r.tokens))
			if ended := m.finish(r); ended.score > least && m.phrases.holds(letters, true) && m.mayReplace(letters, literal) {
				found, least = ended, ended.score
			}
			for token := range r.next {
				if b := r.branch(token); b.score > least && m.phrases.continues(letters, m.vocabulary[token]) {
					open = append(open, b)
				}
			}
		}
		if open = slices.DeleteFunc(open, func(b branch) bool { return b.score <= least }); len(open) == 0 || steps == maxSteps {
			return found, nil
		}
		slices.SortStableFunc(open, func(a, b branch) int { return cmp.Compare(b.score, a.score) })
		if beam, err = m.advance(ctx, open[:min(len(open), beamWidth)]...); err != nil {
			return candidate{}, err
		}
	}
}

// finish returns a familiar reading with its likeliest ending. Taking a closing mark for the end saves a run of the decoder.
func (m *Model) finish(r *reading) candidate {
	ending := slices.MaxFunc(m.endings, func(a, b int) int { return cmp.Compare(r.next[a], r.next[b]) })
	ended := candidate{m.vocabulary.text(r.tokens) + m.vocabulary[ending], r.score + float64(r.next[ending])}
	if !m.backchannels.holds(spelling(ended.text), true) {
		ended.score -= rarity
	}
	return ended
}

// mayReplace reports whether a spelling is another reading of the literal text, and not just less of
// it: a text is always likelier for being shorter. A hum has few letters however long it lasts, so it
// may replace more, unless the text opens with a backchannel of its own, as in "Um, Tuesday".
func (m *Model) mayReplace(letters, literal string) bool {
	opening, _, _ := strings.Cut(strings.TrimSpace(literal), " ")
	hum := strings.Trim(letters, "hm") == "" && !m.backchannels.holds(spelling(opening), true)
	literal = spelling(literal)
	return (hum || 2*len(letters) > len(literal)) && !strings.HasPrefix(literal, letters)
}

// A phrasebook is the sorted spellings of the familiar phrases.
type phrasebook []string

func newPhrasebook(spellings ...[]string) phrasebook {
	return slices.Sorted(slices.Values(slices.Concat(spellings...)))
}

// spelling returns the letters and digits of text, in lower case.
func spelling(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// continues reports whether a token's text keeps a spelling among the phrases.
func (p phrasebook) continues(letters, piece string) bool {
	more := spelling(piece)
	return (more != "" || len(piece) == 1 && strings.Contains(",-'", piece)) && p.holds(letters+more, false)
}

// holds reports whether a spelling is a run of phrases or, unless whole is set, the start of one.
func (p phrasebook) holds(letters string, whole bool) bool { return p.holdsRun(letters, whole, maxRun) }

func (p phrasebook) holdsRun(letters string, whole bool, most int) bool {
	for end := 1; end <= len(letters) && most > 0; end++ {
		at, found := slices.BinarySearch(p, letters[:end])
		switch {
		case at == len(p) || !strings.HasPrefix(p[at], letters[:end]):
			return false
		case end == len(letters):
			return found || !whole
		case found && p.holdsRun(letters[end:], whole, most-1):
			return true
		}
	}
	return false
}
