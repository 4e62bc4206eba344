package provider

import (
	"testing"
	"time"
)

func TestWordsTakenFromAnOpenTurnDoNotComeAgain(t *testing.T) {
	const ms = time.Millisecond
	for name, words := range map[string]struct{ before, after []Word }{
		"by count":                 {[]Word{{Text: "mm"}, {Text: "hm"}}, []Word{{Text: "Mm"}, {Text: "hm,"}, {Text: "wait"}}},
		"by time, though reworded": {[]Word{{"mm", 300 * ms}, {"hm", 600 * ms}}, []Word{{"Mhm,", 600 * ms}, {"wait", 1400 * ms}}},
	} {
		stream := turns{windowed: true, sent: time.Second}
		stream.cue(Speaking)
		stream.add(TurnReport{Words: words.before, Through: time.Second})
		if stream.cue(TurnTaken) {
			t.Errorf("%s: the turn was ended in the middle of speech", name)
		}
		if got, _ := stream.add(TurnReport{Words: words.after, State: Final, Through: 2 * time.Second}); got.Text != "wait" {
			t.Errorf("%s: got %+v", name, got)
		}
		if got, _ := stream.add(TurnReport{Index: 1, Words: []Word{{Text: "no"}}, Through: 3 * time.Second}); got.Text != "no" {
			t.Errorf("%s: the next turn began with %+v", name, got)
		}
	}
}

func TestWordsFollowedByNoiseStaySettled(t *testing.T) {
	report := TurnReport{Words: []Word{{"yes", time.Second}}, Through: time.Second}
	stream := turns{sent: 2 * time.Second}
	stream.add(report)
	stream.cue(Paused)
	stream.sent += settleAnyway
	if got, _, force := stream.overdue(); force || got != (Transcript{Text: "yes", State: Settled, Through: 2 * time.Second}) {
		t.Errorf("got %+v, forced %v", got, force)
	}
	report.State = Final
	if got, _ := stream.add(report); got.Through != 2*time.Second {
		t.Errorf("got %+v", got)
	}
}
