// Package cartesia adapts Cartesia's Sonic voices.
package cartesia

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const (
	defaultBaseURL = "https://api.cartesia.ai"
	defaultModel   = "sonic-3.5"
	version        = "2026-08-14" // the shape of a request's voice depends on it
	// linger is well inside the second after its last audio at which a context expires.
	linger = 500 * time.Millisecond
)

var encodings = [...]string{audio.Linear16: "pcm_s16le", audio.Mulaw: "pcm_mulaw", audio.Alaw: "pcm_alaw"}

// NewVoice returns the voice whose id is the settings' Voice. It speaks over /tts/websocket.
func NewVoice(settings provider.Settings) *provider.SocketVoice {
	return provider.NewSocketVoice(provider.VoiceProtocol{
		Endpoint: func(audio.Format, string) provider.Endpoint {
			return provider.Endpoint{
				Service: provider.Service{Name: "Cartesia's voice", Key: settings.APIKey},
				URL:     settings.URL(defaultBaseURL, "/tts/websocket", nil),
				Header:  authorization(settings),
				Client:  settings.Client,
			}
		},
		Dialect: func(socket *provider.Socket, format audio.Format, language string) provider.Dialect {
			return &sonic{socket: socket, request: request{
				Model: cmp.Or(settings.Model, defaultModel), Voice: voiceID{settings.Voice}, Language: provider.BaseLanguage(language),
				Format: outputFormat{"raw", encodings[format.Encoding], format.Rate}, Timestamps: true,
			}}
		},
		Linger: linger,
	})
}

// A request repeats its context's settings, as each must.
type request struct {
	Context    string       `json:"context_id"`
	Transcript string       `json:"transcript"`
	Continue   bool         `json:"continue"`
	Model      string       `json:"model_id"`
	Voice      voiceID      `json:"voice"`
	Language   string       `json:"language,omitempty"`
	Format     outputFormat `json:"output_format"`
	Timestamps bool         `json:"add_timestamps"`
	// Both are sent as zero: timings are for the words as written, and no text waits for more.
	Normalized  bool `json:"use_normalized_timestamps"`
	BufferDelay int  `json:"max_buffer_delay_ms"`
}

type voiceID struct {
	ID string `json:"id"`
}

type outputFormat struct {
	Container string `json:"container"`
	Encoding  string `json:"encoding"`
	Rate      int    `json:"sample_rate"`
}

type cancellation struct {
	Context string `json:"context_id"`
	Cancel  bool   `json:"cancel"`
}

type response struct {
	Type       string `json:"type"`
	Context    string `json:"context_id"`
	Data       []byte `json:"data"`
	Timestamps struct {
		Words []string  `json:"words"`
		End   []float64 `json:"end"`
	} `json:"word_timestamps"`
	Status  int    `json:"status_code"`
	Title   string `json:"title"`
	Message string `json:"message"`
	Error   string `json:"error"`
}

// A sonic gives each batch a context of its own.
type sonic struct {
	socket  *provider.Socket
	request request // its Context is empty between batches
}

func (*sonic) Room() int  { return math.MaxInt }
func (*sonic) Worn() bool { return false }

func (s *sonic) Say(text string) {
	if s.request.Context == "" {
		s.request.Context = rand.Text()
	}
	s.request.Transcript, s.request.Continue = text, true
	_ = s.socket.SendJSON(s.request)
}

func (s *sonic) End() {
	s.request.Transcript, s.request.Continue = "", false
	_ = s.socket.SendJSON(s.request)
}

func (s *sonic) Cancel() {
	_ = s.socket.SendJSON(cancellation{s.request.Context, true})
	s.request.Context = ""
}

func (s *sonic) Read(frame provider.Frame) (sound provider.Sound, err error) {
	var r response
	err = json.Unmarshal(frame.Data, &r)
	current := r.Context != "" && r.Context == s.request.Context
	switch {
	case r.Type == "error" && (current || r.Context == ""):
		said := strings.TrimSpace(r.Title + " " + cmp.Or(r.Message, r.Error))
		if r.Status < http.StatusBadRequest {
			return sound, s.socket.Service().Reported(said)
		}
		return sound, s.socket.Service().Answered(r.Status, said)
	case !current: // a cancel does not stop audio that is being made
	case r.Type == "done":
		sound.Done, s.request.Context = true, ""
	case r.Type != "chunk" && r.Type != "timestamps":
	case err != nil:
		return sound, s.socket.Service().Unreadable(err)
	default:
		sound.Audio = r.Data
		for i := range min(len(r.Timestamps.Words), len(r.Timestamps.End)) {
			sound.Words = append(sound.Words, provider.Word{Text: r.Timestamps.Words[i], End: provider.Seconds(r.Timestamps.End[i])})
		}
	}
	return sound, nil
}
