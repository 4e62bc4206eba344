// Package elevenlabs adapts ElevenLabs' voices.
package elevenlabs

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const (
	defaultBaseURL = "https://api.elevenlabs.io"
	defaultModel   = "eleven_flash_v2_5"
	linger         = 500 * time.Millisecond
	// A sixth context closes the socket. One of the five is left for the keep-alive, which names none.
	wornContexts, maxContexts = 2, 4
)

var encodings = [...]string{audio.Linear16: "pcm", audio.Mulaw: "ulaw", audio.Alaw: "alaw"}

// NewVoice returns the voice whose id is the settings' Voice. It speaks over multi-stream-input.
func NewVoice(settings provider.Settings) *provider.SocketVoice {
	return provider.NewSocketVoice(provider.VoiceProtocol{
		Endpoint: func(format audio.Format, language string) provider.Endpoint {
			model := cmp.Or(settings.Model, defaultModel)
			query := url.Values{
				"model_id":           {model},
				"output_format":      {fmt.Sprintf("%s_%d", encodings[format.Encoding], format.Rate)},
				"inactivity_timeout": {"180"},
				"sync_alignment":     {"true"},
				"auto_mode":          {"true"},
			}
			if language != "" && strings.HasSuffix(model, "_v2_5") { // older models cannot be told a language
				query.Set("language_code", provider.BaseLanguage(language))
			}
			return provider.Endpoint{
				Service:   provider.Service{Name: "ElevenLabs' voice", Key: settings.APIKey},
				URL:       settings.URL(defaultBaseURL, "/v1/text-to-speech/"+url.PathEscape(settings.Voice)+"/multi-stream-input", query),
				Header:    authorization(settings),
				Client:    settings.Client,
				KeepAlive: `{"text":""}`,
				Farewell:  `{"close_socket":true}`,
			}
		},
		Dialect: func(socket *provider.Socket, format audio.Format, _ string) provider.Dialect {
			return &contexts{socket: socket, format: format, cancelled: map[string]bool{}}
		},
		Linger: linger,
	})
}

type request struct {
	Context string `json:"context_id"`
	Text    string `json:"text,omitempty"`
	Flush   bool   `json:"flush,omitempty"`
	Close   bool   `json:"close_context,omitempty"`
}

// contexts gives each batch a context of its own, and counts those that are still generating.
type contexts struct {
	socket    *provider.Socket
	format    audio.Format
	current   string // empty between batches
	closed    bool
	received  int             // bytes of the current one's audio
	cancelled map[string]bool // until their final message
}

func (c *contexts) Room() int {
	if len(c.cancelled) >= maxContexts {
		return 0
	}
	return math.MaxInt
}

func (c *contexts) Worn() bool { return len(c.cancelled) >= wornContexts }

func (c *contexts) Say(text string) {
	if c.current == "" {
		c.current, c.closed, c.received = rand.Text(), false, 0
		_ = c.socket.SendJSON(request{Context: c.current, Text: " "})
	}
	_ = c.socket.SendJSON(request{Context: c.current, Text: text, Flush: true})
}

func (c *contexts) End() {
	if !c.closed {
		c.closed = true
		_ = c.socket.SendJSON(request{Context: c.current, Close: true})
	}
}

// Cancel can only close the context: text that was flushed goes on being spoken.
func (c *contexts) Cancel() {
	c.End()
	c.cancelled[c.current], c.current = true, ""
}

func (c *contexts) Read(frame provider.Frame) (sound provider.Sound, err error) {
	var r response
	err = json.Unmarshal(frame.Data, &r)
	id, final := cmp.Or(r.Context, r.SnakeContext), r.Final || r.SnakeFinal
	switch {
	case c.cancelled[id]:
		if final {
			delete(c.cancelled, id)
		}
	case r.Error != "":
		return sound, r.failure(c.socket.Service())
	case id == "" || id != c.current:
	case err != nil:
		return sound, c.socket.Service().Unreadable(err)
	default:
		sound = provider.Sound{Audio: r.Audio, Words: r.Alignment.characters(c.format.Duration(c.received)), Done: final}
		if c.received += len(r.Audio); final {
			c.current = ""
		}
	}
	return sound, nil
}
