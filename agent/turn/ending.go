package turn

import (
	"strings"
	"time"
)

// An Opinion is a recogniser's own view of whether the caller has finished.
type Opinion uint8

// The opinions.
const (
	NoOpinion Opinion = iota
	LikelyOver
	Over
	GoesOn
)

// A doubt that the caller has finished is a percentage of the way from MinPause to MaxPause.
type doubt int

const (
	finished   doubt = 0
	likelyDone doubt = 20 // by default this outlasts a pause of 600 ms
	unsure     doubt = 50
	likelyMore doubt = 75
	unfinished doubt = 100
)

const wholeNumber = 10 // digits, as in a telephone number

// A style is what a call has shown of its recogniser's punctuation.
type style struct {
	punctuates bool
	bareTurns  int
}

func (s *style) learn(turn string) {
	const sentence = 3 // words; fewer may come bare from any recogniser
	if endsIn(turn, fullStops+questionMarks) || strings.Contains(turn, ", ") {
		s.punctuates = true
	} else if len(wordsOf(turn)) >= sentence {
		s.bareTurns++
	}
}

// bare reports that the lack of a full stop says nothing.
func (s *style) bare() bool { return !s.punctuates && s.bareTurns > 0 }

// pauseAfter returns the silence that ends the turn.
func (m *Machine) pauseAfter(u *utterance) time.Duration {
	level := m.doubtAbout(u)
	if m.hurried {
		level = max(level, likelyDone)
	}
	return m.settings.MinPause + (m.settings.MaxPause-m.settings.MinPause)*time.Duration(level)/100
}

// doubtAbout weighs the evidence, the strongest first. A full stop is weak: most recognisers put
// one after whatever they are given.
func (m *Machine) doubtAbout(u *utterance) doubt {
	words := wordsOf(u.text)
	last, dictated := words[len(words)-1], m.words.dictated(words)
	question, stop := endsIn(u.text, questionMarks), endsIn(u.text, fullStops)
	leads := m.words.leads[last] || m.words.fillers[last]
	switch {
	case u.opinion == GoesOn:
		return unfinished
	case dictated > 1 && dictated < wholeNumber && !question:
		return likelyMore
	case u.opinion == Over && !leads:
		return finished
	case u.opinion == Over, question && len(words) > 1 && (leads || m.words.leanings[last] || m.words.lacksNoun(words)):
		return unsure
	case question:
		return finished
	case leads, endsIn(u.text, commas):
		return unfinished
	case dictated >= wholeNumber:
		return likelyDone
	case dictated > 0:
		return unsure
	case u.opinion == LikelyOver:
		return finished
	case m.words.leanings[last], stop && u.tone == CutOff, m.words.isSubject(words) && !endsIn(m.said, questionMarks):
		return likelyMore
	case m.words.lacksNoun(words):
		return unsure
	case stop, !m.style.punctuates && len(m.words.beyondListening(words, false)) == 0: // "yes", "thank you"
		return finished
	case m.style.bare():
		return byTone(u.tone, likelyDone, likelyDone, unsure)
	case m.style.punctuates, u.text != strings.ToLower(u.text): // it could have put a full stop, and did not
		return byTone(u.tone, unsure, unsure, likelyMore)
	}
	return byTone(u.tone, likelyDone, unsure, likelyMore)
}

func byTone(tone Tone, falling, none, raised doubt) doubt {
	return [...]doubt{Falling: falling, NoTone: none, Raised: raised, CutOff: raised}[tone]
}
