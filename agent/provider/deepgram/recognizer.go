package deepgram

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"sync/atomic"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const defaultModel = "nova-3"

// A Recognizer transcribes with /v1/listen.
type Recognizer struct{ settings provider.Settings }

// NewRecognizer returns the recogniser that the settings name.
func NewRecognizer(settings provider.Settings) *Recognizer { return &Recognizer{settings} }

// Listen implements provider.Recognizer. It waits for the handshake.
func (r *Recognizer) Listen(ctx context.Context, format audio.Format, language string) (provider.Recognition, error) {
	api := endpoint("Deepgram's recogniser", "/v1/listen", r.settings, format, url.Values{
		"model":           {cmp.Or(r.settings.Model, defaultModel)},
		"language":        {cmp.Or(language, "en")},
		"interim_results": {"true"},
		"punctuate":       {"true"},
		"endpointing":     {"200"}, // the backstop for a Finalize that is not answered
	})
	api.KeepAlive, api.Farewell = `{"type":"KeepAlive"}`, `{"type":"CloseStream"}`
	socket, err := api.Dial(ctx)
	if err != nil {
		return nil, err
	}
	detach := context.AfterFunc(ctx, func() { socket.Fail(context.Cause(ctx)) })
	return &recognition{service: api.Service, socket: socket, detach: detach}, nil
}

type recognition struct {
	service provider.Service
	socket  *provider.Socket
	detach  func() bool

	results    atomic.Int64
	beforeTurn int64 // the count of results when the caller last began to speak
	spoke      bool
}

func (r *recognition) Send(data []byte) error {
	if len(data) == 0 {
		return r.socket.Err() // an empty frame would close the stream
	}
	return r.socket.Send(data)
}

func (r *recognition) Cue(cue provider.Cue) error {
	switch cue {
	case provider.Speaking:
		r.beforeTurn, r.spoke = r.results.Load(), true
	case provider.Paused:
		if r.spoke {
			r.expectResultAfter(r.beforeTurn)
		}
		return r.socket.SendJSON(control{Type: "Finalize"})
	case provider.TurnTaken, provider.Overlapping:
	}
	return r.socket.Err()
}

// expectResultAfter catches a stream that answers pings but has stopped recognising.
func (r *recognition) expectResultAfter(count int64) {
	time.AfterFunc(provider.MuteTimeout, func() {
		if r.results.Load() == count {
			r.socket.Fail(r.service.Mute())
		}
	})
}

// A listenMessage is what is used of any message. Channel's shape depends on the type.
type listenMessage struct {
	Type        string          `json:"type"`
	Start       float64         `json:"start"`
	Duration    float64         `json:"duration"`
	IsFinal     bool            `json:"is_final"`
	Channel     json.RawMessage `json:"channel"`
	Description string          `json:"description"`
}

func (r *recognition) Receive() (provider.Transcript, error) {
	for frame := range r.socket.Frames() {
		var message listenMessage
		if json.Unmarshal(frame.Data, &message) != nil {
			continue // not a message of a known kind
		}
		switch message.Type {
		case "Results":
			r.results.Add(1)
			transcript, err := message.transcript()
			if err == nil {
				return transcript, nil
			}
			r.socket.Fail(r.service.Unreadable(err))
			return provider.Transcript{}, r.socket.Err()
		case "Error":
			err := r.service.Reported(message.Description)
			r.socket.Fail(err)
			return provider.Transcript{}, err
		}
	}
	return provider.Transcript{}, r.socket.Err()
}

func (m listenMessage) transcript() (provider.Transcript, error) {
	var channel struct {
		Alternatives []struct {
			Transcript string `json:"transcript"`
		} `json:"alternatives"`
	}
	err := json.Unmarshal(m.Channel, &channel)
	transcript := provider.Transcript{Through: provider.Seconds(m.Start + m.Duration)}
	if len(channel.Alternatives) > 0 {
		transcript.Text = channel.Alternatives[0].Transcript
	}
	if m.IsFinal {
		transcript.State = provider.Final
	}
	return transcript, err
}

func (r *recognition) Close() {
	r.detach()
	r.socket.Close()
}
