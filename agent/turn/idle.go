package turn

import "time"

// A Vigil keeps watch over a silent caller. It counts only time in which they are waited for:
// not while anyone speaks, a reply is made or the call is on hold.
type Vigil struct {
	Prompts     []string
	PromptAfter time.Duration
	Longest     time.Duration

	held     bool
	since    time.Time     // when this wait began; zero while the caller is not waited for
	waited   time.Duration // in earlier waits, since the caller last gave a sign
	prompted int
}

// Note takes an event, and whether the Machine is idle after it. It returns when Due has
// something to say, or zero.
func (v *Vigil) Note(now time.Time, event Event, idle bool) (due time.Time) {
	if event.Kind == Held || event.Kind == Resumed {
		v.held = event.Kind == Held
	}
	if event.Kind == Resumed || event.Kind == Key || event.Kind == Words && event.Text != "" {
		v.since, v.waited, v.prompted = time.Time{}, 0, 0
	}
	if !idle || v.held {
		if !v.since.IsZero() {
			v.since, v.waited = time.Time{}, v.waited+now.Sub(v.since)
		}
		return time.Time{}
	}
	if v.since.IsZero() {
		v.since = now
	}
	if v.promptIsNext() {
		return v.since.Add(v.PromptAfter)
	}
	return v.since.Add(v.Longest - v.waited)
}

func (v *Vigil) promptIsNext() bool {
	return v.prompted < len(v.Prompts) && v.waited+v.PromptAfter < v.Longest
}

// Due returns the prompt to say once Note's time has come, or false if the caller is given up.
func (v *Vigil) Due() (prompt string, ok bool) {
	if !v.promptIsNext() {
		return "", false
	}
	v.prompted++
	return v.Prompts[v.prompted-1], true
}

// WithKeys returns a turn's text with the keys that were pressed in it.
func WithKeys(text string, keys []rune) string {
	if len(keys) == 0 {
		return text
	}
	if text != "" {
		text += " "
	}
	return text + "[keypad] " + string(keys)
}
