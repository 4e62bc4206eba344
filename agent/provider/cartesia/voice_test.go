package cartesia

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"offhook/agent/provider"
	"offhook/agent/provider/providertest"
	"offhook/internal/audio"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fakeRequest struct {
	Context          string `json:"context_id"`
	Transcript       string
	Continue, Cancel bool
	Language         string
	Voice            struct{ ID string }
	Timestamps       bool `json:"add_timestamps"`
	Delay            *int `json:"max_buffer_delay_ms"`
	Format           struct {
		Encoding string
		Rate     int `json:"sample_rate"`
	} `json:"output_format"`
}

type fakeContext struct {
	words   int
	expires time.Time
}

// fake does not stop a cancelled context's audio, and closes a socket after five idle minutes.
func fake(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
	if key := r.Header.Get("Authorization"); key != "Bearer "+providertest.SpeechKey || r.Header.Get("Cartesia-Version") == "" {
		http.Error(w, "Invalid API key: "+key, http.StatusUnauthorized)
		return
	}
	s.Upgrade(w, r, func(p *providertest.Peer) {
		contexts := map[string]fakeContext{}
		for {
			var m fakeRequest
			if _, ok := p.Read(5*time.Minute, &m); !ok {
				return
			}
			send := func(fields string) {
				p.Later(providertest.Latency, func() { p.Send(fmt.Sprintf(`{"context_id":%q,%s}`, m.Context, fields)) })
			}
			c, known := contexts[m.Context]
			switch {
			case m.Cancel:
				contexts[m.Context] = fakeContext{}
				send(`"type":"error","status_code":400,"message":"no such context"`)
				continue
			case known && time.Now().After(c.expires):
				s.T.Errorf("%q was sent to a context that had ended", m.Transcript)
			case m.Delay == nil || *m.Delay != 0 || m.Language != "en" || !m.Timestamps:
				s.T.Errorf("asked for %+v", m)
			case m.Voice.ID != providertest.VoiceID:
				send(`"type":"error","status_code":404,"title":"Voice not found"`)
				continue
			case s.Mute.Load():
				continue
			}
			format := s.FormatOf(m.Format.Encoding, strconv.Itoa(m.Format.Rate), "pcm_s16le", "pcm_mulaw", "pcm_alaw")
			for word := range strings.FieldsSeq(m.Transcript) {
				c.words++
				end := time.Duration(c.words) * providertest.WordTime
				send(fmt.Sprintf(`"type":"timestamps","word_timestamps":{"words":[%q],"end":[%v]}`, word, end.Seconds()))
				send(`"type":"chunk","data":` + providertest.JSON(providertest.Speak(format, word)))
			}
			send(`"type":"flush_done","flush_done":true`)
			if c.expires = time.Now().Add(providertest.Latency + time.Second); !m.Continue {
				c.expires = time.Time{}
				send(`"type":"done","done":true`)
			}
			contexts[m.Context] = c
		}
	})
}

func TestContract(t *testing.T) {
	providertest.VoiceContract{
		New:  func(s provider.Settings) provider.Voice { return NewVoice(s) },
		Fake: fake, KeyVariable: "CARTESIA_API_KEY", VoiceVariable: "CARTESIA_VOICE", Timed: true, Socket: true,
	}.Run(t)
}

func TestUnknownVoiceIsRefused(t *testing.T) {
	providertest.WithServer(t, fake, func(t *testing.T, s *providertest.Server) {
		s.Settings.Voice = "other"
		sentences := make(chan string, 1)
		sentences <- "Apple."
		err := NewVoice(s.Settings).Open(t.Context(), audio.PCMU, "en").Speak(t.Context(), sentences, nil)
		if !errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), "Voice not found") {
			t.Error(err)
		}
	})
}
