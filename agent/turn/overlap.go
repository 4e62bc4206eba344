package turn

import (
	"slices"
	"time"
)

const (
	// echoLag is how long the agent's voice may still come back after it has stopped.
	echoLag = 450 * time.Millisecond
	// echoWords is how many of its latest words an echo that was heard as speech can hold. One that
	// only the recogniser hears does not pause the agent, and may be of any length.
	echoWords = 7
)

// judgeOverlap decides about speech over the agent's: pause first, and judge second.
func (m *Machine) judgeOverlap() {
	u := m.heard
	switch {
	case m.takesFloor():
		u.cutIn, m.hurried = true, m.hurried || u.began.Before(m.taken.Add(goesOnWithin))
		m.interrupt()
	case u.speaking && m.passed(u.changed.Add(longestNoise)):
		m.resume()
	case u.speaking && m.floor == replying:
		m.floor, m.hushed = paused, m.now
		m.do(Pause)
	case u.settled && m.quietFor(asideOver), m.quietFor(m.settings.Patience):
		if m.isEcho() {
			m.echoes = m.echoes || u.voiced > 0
		} else if words := m.words.beyondListening(wordsOf(u.text), u.asked); len(words) > 0 {
			m.passedOver = words
		}
		m.heard = nil
		m.do(Discard)
		m.resume()
	case m.quietFor(longestPause):
		m.resume() // words that come later can still interrupt
	}
}

// takesFloor reports whether what was heard over the agent is a reason to abandon its reply.
func (m *Machine) takesFloor() bool {
	u := m.heard
	words := m.words.beyondListening(wordsOf(u.text), u.asked)
	switch {
	case u.talked: // a caller whom the recogniser cannot follow is not talked over
		return u.settled && u.voiced >= worthAsking
	case len(words) == 0 || m.isEcho():
		return false
	case u.asked:
		return true
	case m.words.opensListening(words) && !m.wordsAreIn():
		return false
	}
	meant := func(word string) bool { return m.words.objections[word] || slices.Contains(m.passedOver, word) }
	return slices.ContainsFunc(words, meant) || !m.mayBeMisheard(words)
}

// mayBeMisheard reports whether words are likelier a backchannel or a noise than what they seem:
// recognisers are at their worst on a few words with no context. A caller who meant them says them again.
func (m *Machine) mayBeMisheard(words []string) bool {
	u := m.heard
	switch distinct := slices.Compact(slices.Sorted(slices.Values(words))); { // a recogniser may loop on one word
	case !u.speaking && u.voiced > 0 && u.voiced <= scrap:
		return true
	case len(distinct) > 3:
		return false
	case u.unsure && m.passedOver == nil: // only once, since a second try may be garbled differently
		return true
	case !slices.ContainsFunc(distinct, m.words.saysSomething): // "Oh, I"
		return true
	case u.speaking:
		return !m.passed(u.changed.Add(briefSpeech - u.voiced))
	case m.floor == paused && !m.quietFor(longestPause): // the agent is silent, so waiting costs nothing
		return !m.wordsAreIn()
	}
	return len(words) == 1 && !m.wordsAreIn()
}

// isEcho reports whether what was heard is the agent's own voice: its words, at the time when they
// would come back. A caller who repeats them, as in "Tuesday", goes on for longer.
func (m *Machine) isEcho() bool {
	u := m.heard
	words, said := wordsOf(u.text), wordsOf(m.said)
	fewest := 2
	switch gone := m.hushed.Add(echoLag); {
	case len(words) == 0 || len(said) == 0:
		return false
	case !u.speaking && u.voiced == 0:
		if m.floor == open && u.began.After(gone.Add(echoLag)) { // the second lag is the recogniser's
			return false
		}
	case u.speaking && m.passed(gone), u.changed.After(gone):
		return false
	default:
		said = said[max(0, len(said)-echoWords):]
		if !u.asked && m.floor != open && !slices.ContainsFunc(words, func(word string) bool { return m.words.objections[word] }) {
			if m.echoes { // the pause cuts an echo to a scrap, which is often misheard
				return true
			}
			if fewest = 1; len(words) > 2 {
				words = words[:len(words)-1] // the pause cut it short
			}
		}
	}
	return len(words) >= fewest && repeats(words, said)
}

// repeats reports whether words are a run of said, but for one in four that was misheard.
func repeats(words, said []string) bool {
	for start := range said {
		rest, wrong := said[start:], 0
		for _, word := range words {
			at := slices.Index(rest[:min(2, len(rest))], word) // a word may have been missed
			if at < 0 {
				wrong++
			} else {
				rest = rest[at+1:]
			}
		}
		if wrong <= len(words)/4 {
			return true
		}
	}
	return false
}
