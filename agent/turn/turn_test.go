package turn

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var settings = Settings{Language: "en-GB", MinPause: 450 * time.Millisecond, MaxPause: 2 * time.Second, Patience: 2 * time.Second}

// A timeline is events by their millisecond.
type timeline map[int]Event

// run steps a machine at each event and at each time that it asks for, and lists its actions.
func run(events timeline) string {
	names := [...]string{Draft: "draft", Drop: "drop", Take: "take", Discard: "discard", Pause: "pause", Resume: "resume", Interrupt: "interrupt", AskAgain: "ask"}
	m := New(settings)
	var log []string
	var actions []Action
	var wake time.Time
	for at := range 15000 {
		now := time.UnixMilli(int64(at))
		if event, ok := events[at]; ok || now.Equal(wake) {
			actions, wake = m.Step(now, event)
			for _, action := range actions {
				log = append(log, strings.TrimSpace(fmt.Sprint(at, " ", names[action.Kind], " ", action.Text)))
			}
		}
	}
	return strings.Join(log, "; ")
}

func TestMachine(t *testing.T) {
	on, off, speak := Event{Kind: VoiceOn}, Event{Kind: VoiceOff}, Event{Kind: Speak}
	final := func(text string) Event { return Event{Kind: Words, Text: text, Settled: true} }
	partial := func(text string) Event { return Event{Kind: Words, Text: text} }
	key := func(key rune) Event { return Event{Kind: Key, Key: key} }
	for name, c := range map[string]struct {
		events timeline
		want   string
	}{
		"finished":        {timeline{0: on, 1060: off, 1100: final("Hi.")}, "1100 draft Hi.; 1450 take"},
		"unfinished":      {timeline{0: on, 1060: off, 1100: final("And")}, "2500 draft And; 3000 take"},
		"goes on":         {timeline{0: on, 1060: off, 1100: final("Hi."), 1300: on, 2060: off, 2100: final("Hi. Bob?")}, "1100 draft Hi.; 2100 drop; 2100 draft Hi. Bob?; 2450 take"},
		"breath":          {timeline{0: on, 1060: off, 1100: final("Hi."), 1300: on, 1560: off, 1600: final("Hi.")}, "1100 draft Hi.; 1950 take"},
		"no final":        {timeline{0: on, 500: partial("Yeah"), 1060: off}, "3000 draft Yeah; 3000 take"},
		"too quiet":       {timeline{100: final("Hi.")}, "100 draft Hi.; 550 take"},
		"cough":           {timeline{0: on, 260: off, 300: final("")}, "1400 discard"},
		"mumble":          {timeline{0: on, 1060: off, 1100: final("")}, "2200 discard; 2200 ask"},
		"backchannel":     {timeline{0: speak, 100: on, 560: off, 600: final("Uh-huh, I see.")}, "100 pause; 800 discard; 800 resume"},
		"barge-in":        {timeline{0: speak, 100: on, 300: partial("Wait")}, "100 pause; 300 interrupt"},
		"yes":             {timeline{0: speak, 100: {Kind: VoiceOn, Asked: true}, 300: partial("Yes")}, "100 pause; 300 interrupt"},
		"slow words":      {timeline{0: speak, 100: on, 560: off, 1600: final("Stop.")}, "100 pause; 1400 resume; 1600 interrupt; 1600 draft Stop.; 1600 take"},
		"words withdrawn": {timeline{0: speak, 100: on, 200: partial("Wait"), 360: off, 400: final("")}, "100 pause; 200 interrupt; 1500 discard; 1500 ask"},
		"endless noise":   {timeline{0: speak, 100: on}, "100 pause; 10100 resume"},
		"keys to hash":    {timeline{0: speak, 100: key('1'), 200: key('#')}, "100 interrupt; 200 draft [keypad] 1#; 200 take"},
		"keys to a pause": {timeline{0: key('1'), 1000: key('2')}, "3500 draft [keypad] 12; 3500 take"},
		"words and keys":  {timeline{0: on, 560: off, 600: key('#'), 700: final("Here.")}, "700 draft Here. [keypad] #; 700 take"},
	} {
		if got := run(c.events); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestPauseAfter(t *testing.T) {
	for want, texts := range map[int64][]string{
		450:  {"That is all.", "What is it for?", `He said "no."`, "好的。"},
		1225: {"no punctuation", "It is 555.", "Four five.", "It is spelt B.", "?"},
		2000: {"I would like a.", "Well,", "So...", "I’m"},
	} {
		for _, text := range texts {
			if got := New(settings).pauseAfter(text).Milliseconds(); got != want {
				t.Errorf("%q: %d ms, want %d", text, got, want)
			}
		}
	}
}
