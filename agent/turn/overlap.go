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

// takesFloor reports whether the words heard over the agent are a reason to abandon its reply.
func (m *Machine) takesFloor() bool {
	u := m.heard
	words := m.words.beyondListening(wordsOf(u.text), u.asked)
	switch {
	case len(words) == 0 || m.isEcho() || m.mayBeMisheard(words):
		return false
	case len(words) > 1 || u.asked || m.words.objections[words[0]]:
		return true
	}
	return m.wordsAreIn() // until then it may be the start of "got it"
}

// mayBeMisheard reports whether words are likelier a backchannel than what they seem: recognisers
// are at their worst on a few words with no context. A caller who meant them says them again.
func (m *Machine) mayBeMisheard(words []string) bool {
	u := m.heard
	meant := func(word string) bool {
		return m.words.objections[word] || m.words.isNumber(word) || slices.Contains(m.passedOver, word)
	}
	if u.asked || m.words == anyLanguage || endsIn(u.text, questionMarks) || // anyLanguage lacks even "no"
		slices.ContainsFunc(words, meant) {
		return false
	}
	switch distinct := slices.Compact(slices.Sorted(slices.Values(words))); { // a recogniser may loop on one word
	case len(distinct) > 3:
		return false
	case len(distinct) == 1 && m.words.leads[distinct[0]]: // "Oh, I"
		return true
	case u.speaking:
		return !m.passed(u.changed.Add(briefSpeech - u.voiced))
	}
	return u.voiced > 0 && u.voiced <= briefSpeech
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
			fewest = 1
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
