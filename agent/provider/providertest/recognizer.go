package providertest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

var lineFormats = map[string]audio.Format{"mu-law": audio.PCMU, "A-law": audio.PCMA, "wideband": audio.Linear(16000)}

// A RecognizerContract is what every recogniser must do.
type RecognizerContract struct {
	New         func(provider.Settings) provider.Recognizer
	Fake        Fake
	KeyVariable string // the environment variable that has a key for the real service
}

// recognitions need no fault, so they run against the real service too. Words must settle within limit.
var recognitions = map[string]func(k *Talker, limit time.Duration){
	"segments and dips make one turn": func(k *Talker, limit time.Duration) {
		k.Say("apple garden")
		k.Say("window")
		k.Hush(2 * time.Second)
		k.Say("yellow river")
		k.Settles("apple garden window yellow river", limit)
		k.Hush(3 * time.Second)
		k.Settles("apple garden window yellow river", 0)
	},
	"a pause without words settles empty": func(k *Talker, limit time.Duration) {
		k.Hush(time.Second)
		k.Say("")
		k.Settles("", limit)
	},
	"words that were taken do not come again": func(k *Talker, limit time.Duration) {
		for _, text := range []string{"apple garden", "window", "window river"} {
			k.Say(text)
			k.Settles(text, limit)
			k.Take()
		}
		k.Hush(3 * time.Second)
		if text, _, err := k.words(); text != "" || err != nil || len(k.Signals()) > 0 {
			k.t.Errorf("then came %q, signals %v, %v", text, k.Signals(), err)
		}
	},
	"a turn taken on a guess leaves nothing behind": func(k *Talker, limit time.Duration) {
		k.Say("apple garden")
		k.Take()
		k.Hush(200 * time.Millisecond)
		k.Say("river")
		k.Settles("river", limit)
	},
	"audio of any length is taken": func(k *Talker, limit time.Duration) {
		_ = k.stream.Send(nil)
		k.say("apple", 20*time.Millisecond)
		replay := strings.Repeat(" garden window yellow", 5)
		k.say(replay, time.Minute)
		k.Settles("apple"+replay, limit+4*time.Second)
	},
	"words settle when the audio stops": func(k *Talker, limit time.Duration) {
		k.Say("apple garden")
		time.Sleep(limit)
		k.Settles("apple garden", 0)
	},
	"a stream outlasts a hold": func(k *Talker, limit time.Duration) {
		time.Sleep(25 * time.Second)
		k.Say("river")
		k.Settles("river", limit)
	},
}

// breakages must each end a stream with an error that is worth a new connection.
var breakages = map[string]func(*Server){
	"a cut connection": func(s *Server) { s.Cut(); s.lossy.Store(true) },
	"a silent network": func(s *Server) { s.lossy.Store(true) },
	"a mute provider":  func(s *Server) { s.Mute.Store(true) },
	"a normal close": func(s *Server) {
		for _, peer := range s.Peers() {
			peer.Close(1000, "")
		}
		s.Mute.Store(true)
	},
}

// Run checks the contract against the fake, and against the real service if that is asked for.
func (c RecognizerContract) Run(t *testing.T) {
	c.costs(t)
	faked := func(name string, test func(*testing.T, *Server)) {
		t.Run(name, func(t *testing.T) { WithServer(t, c.Fake, test) })
	}
	for name, test := range recognitions {
		for formatName, format := range lineFormats {
			faked(name+"/"+formatName, func(t *testing.T, s *Server) {
				test(Talk(t.Context(), t, c.New(s.Settings), format), 1200*time.Millisecond)
			})
		}
		t.Run(name+"/live", func(t *testing.T) {
			k := Talk(t.Context(), t, c.New(liveSettings(t, c.KeyVariable)), audio.PCMU)
			k.voice = k.espeak
			test(k, 5*time.Second)
		})
	}
	for name, breakage := range breakages {
		faked(name+" is noticed", func(t *testing.T, s *Server) {
			k := Talk(t.Context(), t, c.New(s.Settings), audio.PCMU)
			breakage(s)
			k.Say(strings.Repeat("apple garden ", 8))
			if err := k.Fails(16 * time.Second); errors.Is(err, provider.ErrRefused) {
				t.Error(err)
			}
		})
	}
	faked("a stream ends with its context", func(t *testing.T, s *Server) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := Talk(ctx, t, c.New(s.Settings), audio.PCMU).Fails(2 * time.Second); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
	faked("a wrong key is refused and not shown", func(t *testing.T, s *Server) {
		s.Settings.APIKey = "wrong-secret"
		stream, err := c.New(s.Settings).Listen(t.Context(), audio.PCMU, "en")
		if err == nil {
			stream.Close()
			k := Talk(t.Context(), t, c.New(s.Settings), audio.PCMU)
			k.Say("apple")
			err = k.Fails(time.Second)
		}
		checkKeyRefused(t, err)
	})
}

func checkKeyRefused(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), "api_key") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
