package deepgram

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

func listen(t *testing.T, f *fake) (provider.Recognition, *session) {
	stream, err := NewRecognizer(f.settings).Listen(t.Context(), audio.PCMA, "de-CH")
	if err != nil {
		t.Fatal(err)
	}
	return stream, f.open()[0]
}

func TestRecognizerSpeaksTheProtocol(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		stream, s := listen(t, f)
		const query = "encoding=alaw&endpointing=200&interim_results=true&language=de-CH&model=nova-3&punctuate=true&sample_rate=8000"
		if got := s.query.Encode(); got != query {
			t.Errorf("query %s", got)
		}
		if err := errors.Join(stream.Cue(provider.Speaking), stream.Send([]byte("sound")), stream.Send(nil), stream.Cue(provider.Paused)); err != nil {
			t.Fatal(err)
		}
		s.send(`{"type":"SpeechStarted","channel":[0,1]}`)
		s.send(`{"type":"Results","start":0,"duration":0.5,"channel":{"alternatives":[{"transcript":"Gu"}]}}`)
		s.send(`{"type":"Results","start":0.1,"duration":0.7,"is_final":true,"channel":{"alternatives":[{"transcript":"Gut."}]}}`)
		s.send(`{"type":"Results","start":0.8,"duration":0.2,"is_final":true,"channel":{"alternatives":[{"transcript":""}]}}`)
		for _, want := range []provider.Transcript{
			{Text: "Gu", State: provider.Partial, Through: 500 * time.Millisecond},
			{Text: "Gut.", State: provider.Final, Through: 800 * time.Millisecond},
			{State: provider.Final, Through: time.Second},
		} {
			if got, err := stream.Receive(); got != want || err != nil {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
		time.Sleep(13 * time.Second)
		stream.Close()
		if got := f.log(s); got != "sound Finalize KeepAlive KeepAlive CloseStream" {
			t.Errorf("sent %s", got)
		}
	})
}

func TestRecognizerFailsFast(t *testing.T) {
	for want, fault := range map[string]func(provider.Recognition, *session){
		"code 1011 NET-0001":  func(_ provider.Recognition, s *session) { s.conn.Close(websocket.StatusInternalError, "NET-0001") },
		"lost the connection": func(_ provider.Recognition, s *session) { s.conn.CloseNow() },
		"(overloaded)":        func(_ provider.Recognition, s *session) { s.send(`{"type":"Error","description":"overloaded"}`) },
		"stopped answering":   func(_ provider.Recognition, s *session) { s.silent.Store(true) },
		"no result": func(stream provider.Recognition, _ *session) {
			stream.Cue(provider.Speaking)
			stream.Cue(provider.Paused)
		},
	} {
		t.Run(want, func(t *testing.T) {
			withFake(t, func(t *testing.T, f *fake) {
				stream, s := listen(t, f)
				start := time.Now()
				fault(stream, s)
				if _, err := stream.Receive(); err == nil || !strings.Contains(err.Error(), want) || time.Since(start) > 11*time.Second {
					t.Errorf("after %v: %v", time.Since(start), err)
				}
				if stream.Send([]byte("more")) == nil {
					t.Error("a dead stream took audio")
				}
			})
		})
	}
}

func TestRefusedKeyIsNamedButNotShown(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		f.settings.APIKey = "wrong-secret"
		_, heard := NewRecognizer(f.settings).Listen(t.Context(), audio.PCMU, "en")
		spoken := say(t.Context(), NewVoice(f.settings).Open(t.Context(), audio.PCMU, "en"), &output{}, "Hi.")
		for _, err := range []error{heard, spoken} {
			if !errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), "Invalid credentials") || strings.Contains(err.Error(), "secret") {
				t.Error(err)
			}
		}
	})
}

func TestRecognitionEndsWithItsContext(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		stream, err := NewRecognizer(f.settings).Listen(ctx, audio.PCMU, "en")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := stream.Receive(); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
}
