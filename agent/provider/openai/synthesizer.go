package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"slices"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
	"offhook/internal/audio"
)

const (
	defaultSynthesizer = "gpt-4o-mini-tts"
	defaultVoice       = "marin"

	speechRate     = 24000 // the only rate of the pcm format
	maxSpeechInput = 4096  // characters
)

// notPCM lists what servers send that ignore response_format. As samples it would be loud noise.
var notPCM = []string{"audio/mpeg", "audio/ogg", "application/json", "text/html"}

// A Synthesizer speaks sentences with /audio/speech.
type Synthesizer struct {
	client       *httpapi.Client
	model, voice string
}

type speechRequest struct {
	Model  string `json:"model"`
	Voice  string `json:"voice"`
	Input  string `json:"input"`
	Format string `json:"response_format"`
}

// NewSynthesizer returns the speech model and voice that the settings name.
func NewSynthesizer(settings provider.Settings) *Synthesizer {
	return &Synthesizer{newClient("voice", settings), cmp.Or(settings.Model, defaultSynthesizer), cmp.Or(settings.Voice, defaultVoice)}
}

// Synthesize implements provider.Synthesizer.
func (s *Synthesizer) Synthesize(ctx context.Context, text string, emit func(pcm []int16, rate int) error) error {
	for _, piece := range provider.SplitText(text, maxSpeechInput) {
		if err := s.speak(ctx, piece, emit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Synthesizer) speak(ctx context.Context, text string, emit func(pcm []int16, rate int) error) error {
	response, err := s.client.PostJSON(ctx, "audio/speech", speechRequest{s.model, s.voice, text, "pcm"})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); slices.Contains(notPCM, kind) {
		return fmt.Errorf("%s %w raw audio and sent %s; use a server that has the pcm response_format", s.client.Name, provider.ErrRefused, kind)
	}
	var pcm []int16
	buffer, held := make([]byte, 8<<10), 0 // a read may end in the middle of a sample
	for {
		n, err := response.Body.Read(buffer[held:])
		n += held
		if pcm = audio.Linear(speechRate).Decode(pcm[:0], buffer[:n]); len(pcm) > 0 {
			if err := emit(pcm, speechRate); err != nil {
				return err
			}
		}
		held = copy(buffer, buffer[2*len(pcm):n])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return s.client.BrokeOff(ctx, err)
		}
	}
}
