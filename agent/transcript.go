package agent

import (
	"slices"
	"strings"
	"time"

	"offhook/agent/provider"
)

// settleSlack allows for the silence between the end of speech and its detection.
const settleSlack = 100 * time.Millisecond

// A transcript collects the words of one turn. Its times count audio from the start of the call.
type transcript struct {
	finals   []provider.Transcript
	latest   provider.Transcript
	signal   provider.TurnSignal // the recogniser's opinion of the latest words
	usedTo   time.Duration       // earlier words belong to earlier turns
	spokenTo time.Duration       // where speech last stopped
	owed     bool                // the last turn was taken on a guess, whose final copy may still come
}

func (t *transcript) add(next provider.Transcript) {
	if next.Through <= t.usedTo {
		return
	}
	if next.Turn != provider.TurnUnknown || next.Text != "" && next.Text != t.latest.Text {
		t.signal = next.Turn
	}
	if t.latest = next; next.State == provider.Final {
		if t.latest.Text = ""; next.Text != "" {
			t.finals = append(t.finals, next)
		}
	}
}

func (t *transcript) text() string {
	parts := make([]string, 0, len(t.finals)+1)
	for _, final := range t.finals {
		parts = append(parts, final.Text)
	}
	return strings.TrimSpace(strings.Join(append(parts, t.latest.Text), " "))
}

// unsure reports whether the recogniser doubts all of the words.
func (t *transcript) unsure() bool {
	sure := func(part provider.Transcript) bool { return part.Text != "" && !part.Unsure }
	return !sure(t.latest) && !slices.ContainsFunc(t.finals, sure)
}

// settled reports whether the words account for all speech up to the last pause.
func (t *transcript) settled() bool {
	return t.latest.State != provider.Partial && t.latest.Through >= t.spokenTo-settleSlack
}

// rewind makes the words from a point on provisional, because that audio will be heard again.
func (t *transcript) rewind(from time.Duration) {
	kept := slices.IndexFunc(t.finals, func(final provider.Transcript) bool { return final.Through > from })
	if kept < 0 {
		kept = len(t.finals)
	}
	again := transcript{finals: t.finals[kept:], latest: t.latest}
	t.finals, t.latest, t.owed = t.finals[:kept], provider.Transcript{Text: again.text()}, false
}
