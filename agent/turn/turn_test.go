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
	const offer = "We can see you on Monday or Tuesday."
	on, off, speak := Event{Kind: VoiceOn}, Event{Kind: VoiceOff}, Event{Kind: Speak}
	final := func(text string) Event { return Event{Kind: Words, Text: text, Settled: true} }
	partial := func(text string) Event { return Event{Kind: Words, Text: text} }
	judged := func(text string, opinion Opinion) Event {
		return Event{Kind: Words, Text: text, Settled: true, Opinion: opinion}
	}
	over := func(text string) Event { return Event{Kind: Words, Text: text, Settled: true, Said: offer} }
	unsure := func(text string) Event { return Event{Kind: Words, Text: text, Settled: true, Unsure: true} }
	replied := Event{Kind: Replied, Said: offer}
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
		"cough as a word": {timeline{0: on, 860: off, 900: final("Ahem.")}, "2000 discard"},
		"misheard echo": {
			timeline{0: speak, 100: on, 460: off, 500: over("On Monday"), 1000: on, 1360: off, 1400: over("Kind of."), 2000: on, 2200: over("Wait")},
			"100 pause; 700 discard; 700 resume; 1000 pause; 1600 discard; 1600 resume; 2000 pause; 2200 interrupt",
		},
		"one word":           {timeline{0: speak, 100: on, 660: off, 700: final("Billing.")}, "100 pause; 700 interrupt; 700 draft Billing.; 1050 take"},
		"half a phrase":      {timeline{0: speak, 100: on, 300: partial("Got"), 560: off, 600: final("Got it.")}, "100 pause; 800 discard; 800 resume"},
		"yes, but":           {timeline{0: speak, 100: on, 300: partial("Yes"), 500: partial("Yes but")}, "100 pause; 500 interrupt"},
		"quiet yes":          {timeline{0: speak, 100: {Kind: Words, Text: "Yes.", Settled: true, Asked: true}}, "100 interrupt; 100 draft Yes.; 550 take"},
		"likely over":        {timeline{0: on, 1060: off, 1100: judged("Room 1", LikelyOver)}, "1100 draft Room 1; 2225 take"},
		"loud echo":          {timeline{0: speak, 100: on, 460: off, 500: over("On Monday or")}, "100 pause; 700 discard; 700 resume"},
		"faint echo":         {timeline{0: speak, 500: over("We can sea you on Monday")}, "800 discard"},
		"last echo":          {timeline{0: speak, 900: replied, 950: on, 1260: off, 1300: final("Or Tuesday.")}, "1300 discard"},
		"repeated answer":    {timeline{0: speak, 900: replied, 1100: on, 1860: off, 1900: final("On Monday.")}, "1900 draft On Monday.; 2250 take"},
		"outlasts an echo":   {timeline{0: speak, 100: on, 400: {Kind: Words, Text: "On Monday", Said: offer}}, "100 pause; 1600 interrupt"},
		"no, but yes":        {timeline{0: speak, 100: on, 1060: off, 1200: final("Yeah, no, that's good to know.")}, "100 pause; 1300 discard; 1300 resume"},
		"half heard":         {timeline{0: speak, 100: on, 800: partial("Nap makes"), 1060: off, 1200: final("That makes sense.")}, "100 pause; 1300 discard; 1300 resume"},
		"never settled":      {timeline{0: speak, 100: on, 800: partial("Blue one"), 1060: off}, "100 pause; 1900 interrupt; 3000 draft Blue one; 3000 take"},
		"a scrap":            {timeline{0: speak, 100: on, 360: off, 400: final("Six in the east.")}, "100 pause; 600 discard; 600 resume"},
		"scrap of a stop":    {timeline{0: speak, 100: on, 360: off, 400: final("No.")}, "100 pause; 400 interrupt; 400 draft No.; 750 take"},
		"brief word":         {timeline{0: speak, 100: on, 560: off, 600: final("Sales.")}, "100 pause; 600 interrupt; 600 draft Sales.; 950 take"},
		"stray words":        {timeline{0: speak, 100: on, 860: off, 900: final("Oh, I'm a")}, "100 pause; 1100 discard; 1100 resume"},
		"praise":             {timeline{0: speak, 100: on, 900: partial("Oh that's very"), 1260: off, 1300: final("Oh, that's very handy, thank you.")}, "100 pause; 1500 discard; 1500 resume"},
		"praise denied":      {timeline{0: speak, 100: on, 860: off, 900: final("That's not good.")}, "100 pause; 900 interrupt; 900 draft That's not good.; 1250 take"},
		"no problem":         {timeline{0: speak, 100: on, 300: partial("No"), 760: off, 800: final("No problem.")}, "100 pause; 1000 discard; 1000 resume"},
		"really?":            {timeline{0: speak, 100: on, 560: off, 600: final("Oh, really?")}, "100 pause; 800 discard; 800 resume"},
		"talk with no words": {timeline{0: speak, 100: on, 1060: off, 1100: {Kind: Words, Settled: true, Talked: true}}, "100 pause; 1100 interrupt; 2200 discard; 2200 ask"},
		"hum with no words":  {timeline{0: speak, 100: on, 660: off, 700: {Kind: Words, Settled: true, Talked: true}}, "100 pause; 900 discard; 900 resume"},
		"long noise":         {timeline{0: speak, 100: on, 1060: off, 1100: final("")}, "100 pause; 1300 discard; 1300 resume"},
		"echo cut short":     {timeline{0: speak, 100: on, 460: off, 500: over("On Monday all.")}, "100 pause; 700 discard; 700 resume"},
		"brief stop word":    {timeline{0: speak, 100: on, 560: off, 600: final("Go back.")}, "100 pause; 600 interrupt; 600 draft Go back.; 950 take"},
		"brief number":       {timeline{0: speak, 100: on, 560: off, 600: final("4.")}, "100 pause; 600 interrupt; 1225 draft 4.; 1725 take"},
		"brief question":     {timeline{0: speak, 100: on, 560: off, 600: final("Today?")}, "100 pause; 600 interrupt; 600 draft Today?; 950 take"},
		"brief answer":       {timeline{0: speak, 100: {Kind: VoiceOn, Asked: true}, 300: partial("Sales")}, "100 pause; 300 interrupt"},
		"unsure words":       {timeline{0: speak, 100: on, 560: off, 600: unsure("Sails.")}, "100 pause; 800 discard; 800 resume"},
		"unsure stop word":   {timeline{0: speak, 100: on, 560: off, 600: unsure("Wait.")}, "100 pause; 600 interrupt; 600 draft Wait.; 950 take"},
		"unsure answer":      {timeline{0: speak, 100: {Kind: VoiceOn, Asked: true}, 560: off, 600: unsure("Sails.")}, "100 pause; 600 interrupt; 600 draft Sails.; 950 take"},
		"unsure sentence": {
			timeline{0: speak, 100: on, 1060: off, 1100: unsure("I paid last week.")}, "100 pause; 1100 interrupt; 1100 draft I paid last week.; 1450 take",
		},
		"unsure twice": {
			timeline{0: speak, 100: on, 560: off, 600: unsure("Sails."), 2000: on, 2460: off, 2500: unsure("Seals.")},
			"100 pause; 800 discard; 800 resume; 2000 pause; 2500 interrupt; 2500 draft Seals.; 2850 take",
		},
		"said again": {
			timeline{0: speak, 100: on, 360: off, 400: final("Tax."), 2000: on, 2260: off, 2300: final("Tax.")},
			"100 pause; 600 discard; 600 resume; 2000 pause; 2300 interrupt; 2300 draft Tax.; 2650 take",
		},
		"cut into once": {
			timeline{0: on, 1060: off, 1100: final("I called."), 1600: on, 2560: off, 2600: final("Twice this week.")},
			"1100 draft I called.; 1450 take; 1600 pause; 2600 interrupt; 2760 draft Twice this week.; 3260 take",
		},
		"objects early": {
			timeline{0: on, 1060: off, 1100: final("I called."), 2000: on, 2560: off, 2600: final("Stop.")},
			"1100 draft I called.; 1450 take; 2000 pause; 2600 interrupt; 2600 draft Stop.; 2950 take",
		},
		"noun as an answer": {
			timeline{0: speak, 100: {Kind: Replied, Said: "When?"}, 1000: on, 2060: off, 2100: final("The morning.")}, "2100 draft The morning.; 2450 take",
		},
		"words over an echo": {timeline{0: speak, 500: over("Monday is no good.")}, "500 interrupt; 500 draft Monday is no good.; 950 take"},
		"keys to hash":       {timeline{0: speak, 100: key('1'), 200: key('#')}, "100 interrupt; 200 draft [keypad] 1#; 200 take"},
		"keys to a pause":    {timeline{0: key('1'), 1000: key('2')}, "3500 draft [keypad] 12; 3500 take"},
		"words and keys":     {timeline{0: on, 560: off, 600: key('#'), 700: final("Here.")}, "700 draft Here. [keypad] #; 700 take"},
	} {
		if got := run(c.events); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
