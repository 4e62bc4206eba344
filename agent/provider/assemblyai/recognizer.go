// Package assemblyai adapts AssemblyAI's streaming recogniser (v3).
package assemblyai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const (
	defaultBaseURL                  = "https://streaming.assemblyai.com"
	englishModel, multilingualModel = "universal-streaming-english", "universal-streaming-multilingual"
	// A frame of any other length closes the stream.
	minFrame, maxFrame = 50 * time.Millisecond, time.Second
	// likelyEnd is the confidence at which AssemblyAI itself ends a turn, once the silence is long enough.
	likelyEnd = 0.4
	// policyViolation is the code for a bad key, an empty account or too many new streams.
	policyViolation = 1008
)

// A Recognizer transcribes with /v3/ws, which also judges when a turn is over.
type Recognizer struct {
	settings provider.Settings
	service  provider.Service
}

// NewRecognizer returns the recogniser that the settings name.
func NewRecognizer(settings provider.Settings) *Recognizer {
	return &Recognizer{settings, provider.Service{Name: "AssemblyAI's recogniser", Key: settings.APIKey}}
}

// Listen implements provider.Recognizer. It waits for the handshake.
func (r *Recognizer) Listen(ctx context.Context, format audio.Format, language string) (provider.Recognition, error) {
	model := englishModel
	if base := provider.BaseLanguage(language); base != "" && base != "en" {
		model = multilingualModel
	}
	frames, encoding := &framer{line: format, wire: audio.Linear(format.Rate)}, "pcm_s16le"
	if format.Encoding == audio.Mulaw {
		frames.wire, encoding = format, "pcm_mulaw"
	}
	return provider.TurnProtocol{
		Endpoint: provider.Endpoint{
			Service: r.service,
			URL: r.settings.URL(defaultBaseURL, "/v3/ws", url.Values{
				"speech_model":     {cmp.Or(r.settings.Model, model)},
				"encoding":         {encoding},
				"sample_rate":      {strconv.Itoa(format.Rate)},
				"min_turn_silence": {"200"},
			}),
			Header:   authorization(r.settings),
			Client:   r.settings.Client,
			Farewell: `{"type":"Terminate"}`,
			Closed:   r.refusal,
		},
		Frames:     frames.cut,
		Read:       r.read,
		Force:      json.RawMessage(`{"type":"ForceEndpoint"}`),
		SureSpeech: 3 * time.Second, // it says nothing about a sound without words
	}.Listen(ctx, format)
}

// refusal returns the error for a stream that was turned away after its handshake, or else nil.
func (r *Recognizer) refusal(code int, reason string) error {
	switch {
	case code != policyViolation:
		return nil
	case strings.Contains(strings.ToLower(reason), "too many"):
		return r.service.Answered(http.StatusTooManyRequests, reason)
	}
	return r.service.Answered(http.StatusUnauthorized, reason)
}

type message struct {
	Type       string  `json:"type"`
	TurnOrder  int     `json:"turn_order"`
	Utterance  string  `json:"utterance"`
	EndOfTurn  bool    `json:"end_of_turn"`
	Confidence float64 `json:"end_of_turn_confidence"`
	// Words has the newest word too, which the message's transcript leaves out until it is sure.
	Words []struct {
		Text string  `json:"text"`
		End  float64 `json:"end"` // milliseconds
	} `json:"words"`
	Error     string `json:"error"`
	ErrorCode int    `json:"error_code"`
}

func (r *Recognizer) read(data []byte) (*provider.TurnReport, error) {
	var m message
	err := json.Unmarshal(data, &m)
	switch {
	case m.Error != "":
		return nil, cmp.Or(r.refusal(m.ErrorCode, m.Error), r.service.Reported(m.Error))
	case m.Type != "Turn":
		return nil, nil
	case err != nil:
		return nil, r.service.Unreadable(err)
	}
	report := &provider.TurnReport{Index: m.TurnOrder, Confidence: m.Confidence}
	for _, word := range m.Words {
		report.Through = provider.Seconds(word.End / 1000)
		report.Words = append(report.Words, provider.Word{Text: word.Text, End: report.Through})
	}
	switch {
	case m.EndOfTurn:
		report.State, report.Turn = provider.Final, provider.TurnOver
	case m.Utterance != "" && m.Confidence >= likelyEnd:
		report.State, report.Turn = provider.Settled, provider.TurnLikelyOver
	case m.Utterance != "":
		report.State, report.Turn = provider.Settled, provider.TurnGoesOn
	}
	return report, nil
}

// A framer converts A-law, which AssemblyAI lacks, and keeps a short tail for the next frame.
type framer struct {
	line, wire audio.Format
	held       []byte
}

func (f *framer) cut(data []byte) (frames [][]byte) {
	if f.line == f.wire {
		f.held = append(f.held, data...)
	} else {
		f.held = f.wire.Encode(f.held, f.line.Decode(nil, data))
	}
	for len(f.held) >= f.wire.Bytes(minFrame) {
		size := min(len(f.held), f.wire.Bytes(maxFrame))
		frames, f.held = append(frames, f.held[:size]), f.held[size:]
	}
	return frames
}
