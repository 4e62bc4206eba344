package voicemail

import (
	"testing"
	"time"
)

type timed struct {
	ms    int
	event Event
}

// speech is an utterance whose words settle 100 ms after it.
func speech(from, to int, text string) []timed {
	return []timed{
		{from, Event{Kind: VoiceOn}},
		{from + 300, Event{Kind: Words, Text: text}},
		{to, Event{Kind: VoiceOff}},
		{to + 100, Event{Kind: Words, Text: text, Settled: true}},
	}
}

func beepAt(ms int) timed { return timed{ms, Event{Kind: Beep, Length: 400 * time.Millisecond}} }

func judge(events []timed) (Verdict, time.Duration) {
	var d Detector
	now := time.Duration(0)
	verdict, wake := d.Step(now, Event{})
	for verdict == Undecided || verdict == Machine {
		var event Event
		if now = wake; len(events) > 0 && time.Duration(events[0].ms)*time.Millisecond < wake {
			now, event, events = time.Duration(events[0].ms)*time.Millisecond, events[0].event, events[1:]
		}
		verdict, wake = d.Step(now, event)
	}
	return verdict, now
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		events []timed
		want   Verdict
		ms     int64
	}{
		"silence":                  {nil, Person, 2000},
		"hello":                    {speech(300, 800, "Hello?"), Person, 1300},
		"no recogniser":            {[]timed{{300, Event{Kind: VoiceOn}}, {800, Event{Kind: VoiceOff}}}, Person, 2000},
		"too quiet for a voice":    {[]timed{{1900, Event{Kind: Words, Text: "Yes", Settled: true}}}, Person, 2400},
		"a receptionist":           {speech(200, 6000, "Thank you for calling the surgery, how can I help?"), Person, 6500},
		"a long-winded person":     {speech(200, 12000, "Hang on, I am just parking the car."), Person, 13800},
		"an offer of a message":    {speech(200, 4000, "She is not available, leave a message with me?"), Person, 4500},
		"endless noise":            {[]timed{{100, Event{Kind: VoiceOn}}}, Person, 6000},
		"endless talk":             {speech(100, 60000, "and in other news"), Person, 30000},
		"a beep on connecting":     {append([]timed{beepAt(500)}, speech(900, 1400, "Hello")...), Person, 1900},
		"a beep after hello":       {append(speech(300, 800, "Hello"), beepAt(1200)), Person, 1300},
		"words and a beep":         {append(speech(200, 5000, "Please leave a message."), beepAt(7000)), Recording, 7000},
		"words and no beep":        {speech(200, 5000, "Speak after the tone."), Recording, 9000},
		"a hint and a late beep":   {append(speech(200, 1400, "You've reached Sam."), beepAt(4500)), Recording, 4500},
		"a hint alone":             {speech(200, 1400, "I got your voicemail."), Person, 5400},
		"another language's beep":  {append(speech(200, 5000, "Ik ben er even niet."), beepAt(6000)), Recording, 6000},
		"a machine that runs on":   {speech(200, 200000, "Nach dem Signalton"), Recording, 90000},
		"a machine in two breaths": {append(speech(200, 3000, "Hi, it's Sam."), speech(4000, 6000, "Hi, it's Sam. Leave a message.")...), Recording, 10000},
	} {
		if got, at := judge(c.events); got != c.want || at.Milliseconds() != c.ms {
			t.Errorf("%s: got verdict %d at %v, want %d at %d ms", name, got, at, c.want, c.ms)
		}
	}
}

func TestOnlyAMachineAnnouncesItself(t *testing.T) {
	for text, want := range map[string]bool{
		"At the tone, please record your message":       true,
		"Your call has been forwarded to voicemail":     true,
		"Deje su mensaje después del tono":              true,
		"Laissez un message après le bip":               true,
		"Please leave a message with my wife next time": false,
		"I got your voicemail yesterday":                false,
	} {
		if Announces(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
