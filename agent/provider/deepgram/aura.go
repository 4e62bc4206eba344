package deepgram

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const (
	defaultVoice = "aura-2-thalia-en"
	voiceName    = "Deepgram's voice"
)

// Aura's limits on one socket, and how near to them a fresh one is dialled.
const (
	wornFlushes, maxFlushes = 14, 20 // in a window
	wornChars, maxChars     = 1400, 2400
	// window is Aura's minute, and some slack because its clock starts when a message arrives.
	window = 62 * time.Second
	// A socket lasts an hour. No batch begins on one that is near the end.
	wornAge, maxAge = 50 * time.Minute, 55 * time.Minute
)

// NewVoice returns the Aura model named by the settings' Voice, or else by their Model. It speaks
// over /v1/speak, and its language is part of its name.
func NewVoice(settings provider.Settings) *provider.SocketVoice {
	return provider.NewSocketVoice(provider.VoiceProtocol{
		Endpoint: func(format audio.Format, _ string) provider.Endpoint {
			model := cmp.Or(settings.Voice, settings.Model, defaultVoice)
			api := endpoint(voiceName, "/v1/speak", settings, format, url.Values{"model": {model}})
			api.Farewell = `{"type":"Close"}`
			return api
		},
		Dialect: func(socket *provider.Socket, _ audio.Format, _ string) provider.Dialect {
			return &aura{socket: socket}
		},
	})
}

// An aura speaks Aura's protocol and counts what its socket has used of the limits.
type aura struct {
	socket   *provider.Socket
	used     []usage
	clearing bool // a Clear is not answered yet
}

type usage struct {
	at             time.Time
	flushes, chars int
}

func (a *aura) Say(text string) {
	_ = a.socket.SendJSON(control{Type: "Speak", Text: text})
	a.used = append(a.used, usage{at: time.Now(), chars: utf8.RuneCountInString(text)})
}

func (a *aura) End() {
	_ = a.socket.SendJSON(control{Type: "Flush"})
	a.used = append(a.used, usage{at: time.Now(), flushes: 1})
}

func (a *aura) Cancel() {
	if a.clearing {
		// Aura does not promise an answer to each of two Clears, and only that would tell this
		// batch's audio from the next one's.
		a.socket.Close()
		return
	}
	_ = a.socket.SendJSON(control{Type: "Clear"})
	a.clearing = true
}

func (a *aura) Read(frame provider.Frame) (sound provider.Sound, err error) {
	var message struct {
		Type        string `json:"type"`
		Description string `json:"description"`
	}
	if !frame.Binary {
		_ = json.Unmarshal(frame.Data, &message) // unknown messages are ignored
	}
	switch {
	case message.Type == "Error":
		err = a.socket.Service().Reported(message.Description)
	case a.clearing:
		a.clearing = message.Type != "Cleared"
	case frame.Binary:
		sound.Audio = frame.Data
	case message.Type == "Flushed":
		sound.Done = true
	case message.Type == "Warning":
		sound.Warning = message.Description
	}
	return sound, err
}

func (a *aura) Room() int {
	recent := a.recent()
	if recent.flushes >= maxFlushes || time.Since(a.socket.Opened) >= maxAge {
		return 0
	}
	return maxChars - recent.chars
}

func (a *aura) Worn() bool {
	recent := a.recent()
	return recent.flushes >= wornFlushes || recent.chars >= wornChars || time.Since(a.socket.Opened) >= wornAge
}

// recent adds up the usage that still counts.
func (a *aura) recent() (total usage) {
	a.used = slices.DeleteFunc(a.used, func(u usage) bool { return time.Since(u.at) >= window })
	for _, u := range a.used {
		total.flushes += u.flushes
		total.chars += u.chars
	}
	return total
}
