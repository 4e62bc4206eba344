package elevenlabs

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"offhook/agent/provider"
	"offhook/agent/provider/providertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A manner is one of the ways in which ElevenLabs spells its messages and counts time.
type manner struct {
	id, final, starts, durations string
	fromContext                  bool
}

// fake speaks all that was flushed, even after a close, and counts a context until it is final.
func (m manner) fake(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/text-to-speech/"+providertest.VoiceID+"/multi-stream-input" || r.FormValue("language_code") != "en" {
		s.T.Errorf("asked for %s", r.URL)
	}
	encoding, rate, _ := strings.Cut(r.FormValue("output_format"), "_")
	format := s.FormatOf(encoding, rate, "pcm", "ulaw", "alaw")
	s.Upgrade(w, r, func(p *providertest.Peer) {
		if key := r.Header.Get("xi-api-key"); key != providertest.SpeechKey {
			p.Send(`{"error":"invalid_api_key","message":"Invalid: ` + key + `","code":1008}`)
			p.Close(1008, "")
			return
		}
		words, closed := map[string]int{}, map[string]bool{}
		var finished atomic.Int64
		for last := time.Now(); ; last = time.Now() {
			var in struct {
				Context string `json:"context_id"`
				Text    string
				Flush   bool
				Close   bool `json:"close_context"`
			}
			if _, ok := p.Read(time.Hour, &in); !ok {
				return
			}
			if words[in.Context] += 0; closed[in.Context] || len(words)-int(finished.Load()) > 5 || time.Since(last) > 20*time.Second {
				s.T.Errorf("%+v came for a closed context, a sixth one or an idle socket", in)
			}
			if s.Mute.Load() {
				continue
			}
			send := func(fields string) { p.Send(fmt.Sprintf(`{%q:%q,%s}`, m.id, in.Context, fields)) }
			for word := range strings.FieldsSeq(in.Text) {
				if !in.Flush {
					break
				}
				chunk := `"audio":` + providertest.JSON(providertest.Speak(format, word)) + `,"alignment":` + m.align(word, words[in.Context])
				words[in.Context]++
				p.Later(providertest.Latency, func() { send(chunk) })
			}
			if closed[in.Context] = in.Close; in.Close {
				p.Later(providertest.Latency, func() {
					finished.Add(1)
					send(fmt.Sprintf(`"audio":null,%q:true`, m.final))
				})
			}
		}
	})
}

func (m manner) align(word string, earlier int) string {
	chars := strings.Split(word+" ", "")
	var start int
	var starts, durations []int
	if m.fromContext {
		start = earlier * int(providertest.WordTime.Milliseconds())
	}
	each := int(providertest.WordTime.Milliseconds()) / len(chars)
	for i := range chars {
		starts, durations = append(starts, start+i*each), append(durations, each)
	}
	return fmt.Sprintf(`{"chars":%s,%q:%s,%q:%s}`, providertest.JSON(chars), m.starts, providertest.JSON(starts), m.durations, providertest.JSON(durations))
}

func TestContract(t *testing.T) {
	for name, m := range map[string]manner{
		"times from the chunk":   {"contextId", "isFinal", "charStartTimesMs", "charDurationsMs", false},
		"times from the context": {"context_id", "is_final", "charsStartTimesMs", "charsDurationsMs", true},
	} {
		t.Run(name, providertest.VoiceContract{
			New:  func(s provider.Settings) provider.Voice { return NewVoice(s) },
			Fake: m.fake, KeyVariable: "ELEVENLABS_API_KEY", VoiceVariable: "ELEVENLABS_VOICE", Timed: true, Socket: true,
		}.Run)
	}
}
