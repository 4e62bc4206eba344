package deepgram

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const englishFlux, multilingualFlux = "flux-general-en", "flux-general-multi"

// Flux transcribes with /v2/listen, which also judges when a turn is over.
type Flux struct{ settings provider.Settings }

// IsFlux reports whether a model is one of Flux's.
func IsFlux(model string) bool { return strings.HasPrefix(model, "flux") }

// NewFlux returns the Flux model that the settings name. Plain "flux" goes by the language.
func NewFlux(settings provider.Settings) *Flux { return &Flux{settings} }

// Listen implements provider.Recognizer. It waits for the handshake.
func (f *Flux) Listen(ctx context.Context, format audio.Format, language string) (provider.Recognition, error) {
	model, language := cmp.Or(f.settings.Model, "flux"), cmp.Or(provider.BaseLanguage(language), "en")
	if model == "flux" {
		if model = englishFlux; language != "en" {
			model = multilingualFlux
		}
	}
	query := url.Values{"model": {model}, "eager_eot_threshold": {"0.4"}}
	if model == multilingualFlux {
		query.Set("language_hint", language)
	}
	// Flux closes a stream that sends KeepAlive, so pings alone keep it open.
	api := endpoint("Deepgram's recogniser", "/v2/listen", f.settings, format, query)
	api.Farewell = `{"type":"CloseStream"}`
	reader := &fluxReader{service: api.Service}
	return provider.TurnProtocol{
		Endpoint:   api,
		Frames:     func(data []byte) [][]byte { return [][]byte{data} },
		Read:       reader.read,
		Force:      json.RawMessage(`{"type":"ForceEndTurn"}`),
		Windowed:   true,
		SureSpeech: 300 * time.Millisecond, // it reports on every 250 ms
	}.Listen(ctx, format)
}

type fluxMessage struct {
	Type       string  `json:"type"`
	Event      string  `json:"event"`
	TurnIndex  int     `json:"turn_index"`
	Transcript string  `json:"transcript"`
	WindowEnd  float64 `json:"audio_window_end"`
	Confidence float64 `json:"end_of_turn_confidence"`
	Words      []struct {
		End float64 `json:"end"`
	} `json:"words"`
	Description string `json:"description"`
}

type fluxReader struct {
	service provider.Service
	eager   bool // an eager end stands until the turn resumes or ends
}

func (r *fluxReader) read(data []byte) (*provider.TurnReport, error) {
	var message fluxMessage
	err := json.Unmarshal(data, &message)
	switch {
	case message.Type == "Error":
		return nil, r.service.Reported(message.Description)
	case message.Type != "TurnInfo":
		return nil, nil
	case err != nil:
		return nil, r.service.Unreadable(err)
	}
	report := &provider.TurnReport{Index: message.TurnIndex, Through: provider.Seconds(message.WindowEnd), Confidence: message.Confidence}
	texts := strings.Fields(message.Transcript)
	for i, text := range texts {
		word := provider.Word{Text: text}
		if len(message.Words) == len(texts) {
			word.End = provider.Seconds(message.Words[i].End)
		}
		report.Words = append(report.Words, word)
	}
	switch message.Event {
	case "EagerEndOfTurn":
		r.eager = true
	case "TurnResumed":
		r.eager, report.Turn = false, provider.TurnGoesOn
	case "EndOfTurn":
		r.eager, report.State, report.Turn = false, provider.Final, provider.TurnOver
	}
	if r.eager {
		report.State, report.Turn = provider.Settled, provider.TurnLikelyOver
	}
	return report, nil
}
