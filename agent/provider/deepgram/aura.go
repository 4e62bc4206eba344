package deepgram

import (
	"encoding/json"
	"slices"
	"time"
	"unicode/utf8"

	"offhook/agent/provider"
)

// Aura's limits on one socket, and how near to them a fresh one is dialled.
const (
	maxMessage  = 2000 // characters
	maxFlushes  = 20   // in a window
	wornFlushes = 14
	wornChars   = 1600 // of 2400 in a window
	// window is Aura's minute, and some slack because its clock starts when a message arrives.
	window = 62 * time.Second
	// A socket lasts an hour. No reply begins on one that is near the end.
	wornAge, maxAge = 50 * time.Minute, 55 * time.Minute
)

// An auraSocket speaks Aura's protocol and counts what it has used of the limits. A send that
// fails ends the socket, which shows in Frames.
type auraSocket struct {
	*provider.Socket
	used     []usage
	clearing bool // a Clear is not answered yet
}

type usage struct {
	at             time.Time
	flushes, chars int
}

type speakMessage struct {
	Type        string `json:"type"`
	Description string `json:"description"`
}

func (a *auraSocket) speak(sentence string) {
	// Aura joins texts exactly as they are sent.
	for _, piece := range provider.SplitText(sentence+" ", maxMessage) {
		_ = a.SendJSON(control{Type: "Speak", Text: piece})
	}
	a.used = append(a.used, usage{at: time.Now(), chars: utf8.RuneCountInString(sentence)})
}

func (a *auraSocket) flush() {
	_ = a.SendJSON(control{Type: "Flush"})
	a.used = append(a.used, usage{at: time.Now(), flushes: 1})
}

func (a *auraSocket) clear() {
	_ = a.SendJSON(control{Type: "Clear"})
	a.clearing = true
}

// open returns a frame's audio or message, or neither if it belongs to a reply that was cleared.
func (a *auraSocket) open(frame provider.Frame) (sound []byte, message speakMessage) {
	if frame.Binary {
		sound = frame.Data
	} else {
		_ = json.Unmarshal(frame.Data, &message) // unknown messages are ignored
	}
	if !a.clearing {
		return sound, message
	}
	a.clearing = message.Type != "Cleared"
	return nil, speakMessage{}
}

// recent adds up the usage that still counts.
func (a *auraSocket) recent() (total usage) {
	a.used = slices.DeleteFunc(a.used, func(u usage) bool { return time.Since(u.at) >= window })
	for _, u := range a.used {
		total.flushes += u.flushes
		total.chars += u.chars
	}
	return total
}

func (a *auraSocket) flushesLeft() int { return maxFlushes - a.recent().flushes }

// worn reports whether it is time to get another socket ready.
func (a *auraSocket) worn() bool {
	recent := a.recent()
	return recent.flushes >= wornFlushes || recent.chars >= wornChars || time.Since(a.Opened) >= wornAge
}

// usable reports whether a reply may begin on the socket.
func (a *auraSocket) usable() bool {
	return a.Err() == nil && a.flushesLeft() > 0 && time.Since(a.Opened) < maxAge
}
