package providertest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/safely"
)

// A VoiceContract is what every voice must do.
type VoiceContract struct {
	New  func(provider.Settings) provider.Voice
	Fake Fake
	// The environment variables that have a key for the real service and, if it needs one, a voice id.
	KeyVariable, VoiceVariable string
	Timed                      bool // it marks each word
	Socket                     bool // it keeps a connection ready, so no reply waits for a handshake
}

const longSentence = "Apple garden window yellow river, apple garden window yellow river."

// speeches need no fault, so they run against the real service too.
var speeches = map[string]func(c call){
	"sentences are spoken in order and marked": func(c call) {
		c.says(&recording{}, 50*time.Millisecond, "Apple café.", "Window, yellow river?", "Garden garden!")
	},
	"a reply goes on after the model stalls": func(c call) {
		c.says(&recording{}, 5*time.Second, "Apple garden.", "Window river.")
	},
	"a cancelled reply stops and never reaches the next": func(c call) {
		for _, cancels := range []int{1, 2, 12} {
			for range cancels {
				ctx, cancel := context.WithTimeout(c.t.Context(), 10*time.Millisecond)
				if err := c.speak(ctx, &recording{}, 0, longSentence); !errors.Is(err, context.DeadlineExceeded) {
					c.t.Fatal(err)
				}
				cancel()
			}
			c.says(&recording{}, 0, "River window.")
		}
		ctx, cancel := context.WithCancel(c.t.Context())
		defer cancel()
		writes := 0
		if err := c.speak(ctx, &recording{onWrite: func() { writes++; cancel() }}, 0, longSentence); err == nil || writes != 1 {
			c.t.Errorf("a barge-in gave %v after %d writes", err, writes)
		}
		c.says(&recording{}, 0, "Yellow apple.")
	},
}

// Run checks the contract against the fake, and against the real service if that is asked for.
func (v VoiceContract) Run(t *testing.T) {
	v.costs(t)
	for name, test := range speeches {
		for formatName, format := range lineFormats {
			v.faked(t, name+"/"+formatName, format, func(c call, _ *Server) { test(c) })
		}
		t.Run(name+"/live", func(t *testing.T) {
			settings := liveSettings(t, v.KeyVariable)
			if settings.Voice = os.Getenv(v.VoiceVariable); v.VoiceVariable != "" && settings.Voice == "" {
				t.Fatalf("set %s to a voice's id", v.VoiceVariable)
			}
			voice := v.New(settings)
			if spares, ok := voice.(*provider.SocketVoice); ok {
				defer spares.Close()
			}
			test(call{t: t, speech: voice.Open(t.Context(), audio.PCMU, "en-GB"), format: audio.PCMU, live: true, timed: v.Timed})
		})
	}
	for name, test := range map[string]func(call, *Server){
		"limits are kept without delay":        v.keepsLimits,
		"limits are kept within one reply":     keepsLimitsInOneReply,
		"waiting for playback is no stall":     waitsForPlayback,
		"an idle connection is mended":         v.mendsWhileIdle,
		"a fault is mended unless it repeats":  v.mendsInReply,
		"a wrong key is refused and not shown": v.refusesKey,
		"a panic fails one reply":              survivesPanic,
		"calls share nothing":                  v.keepsCallsApart,
	} {
		v.faked(t, name, audio.PCMU, test)
	}
}

func (v VoiceContract) faked(t *testing.T, name string, format audio.Format, test func(call, *Server)) {
	t.Run(name, func(t *testing.T) {
		WithServer(t, v.Fake, func(t *testing.T, s *Server) {
			c := call{t: t, speech: v.New(s.Settings).Open(t.Context(), format, "en-GB"), format: format, timed: v.Timed}
			time.Sleep(time.Second)
			test(c, s)
		})
	})
}

// survivesPanic runs the adapter as a session does, which contains only a panic on its own goroutine.
func survivesPanic(c call, _ *Server) {
	err := safely.Run(slog.New(slog.DiscardHandler), func() error {
		return c.speak(c.t.Context(), &recording{onWrite: func() { panic("a bug") }}, 0, longSentence)
	})
	if !errors.Is(err, safely.ErrPanic) {
		c.t.Errorf("the reply gave %v", err)
	}
	c.says(&recording{}, 0, "River window.")
}

// prompt is the longest wait for a reply's first sound.
func (v VoiceContract) prompt() time.Duration {
	if v.Socket {
		return Latency
	}
	return Handshake + Latency
}

func (v VoiceContract) keepsLimits(c call, _ *Server) {
	for range 70 {
		c.beginsWithin(v.prompt(), "Apple.")
	}
}

func keepsLimitsInOneReply(c call, _ *Server) {
	c.says(&recording{}, 0, append(slices.Repeat([]string{longSentence}, 20), strings.Repeat("café window ", 350)+"river.")...)
	c.says(&recording{}, 700*time.Millisecond, slices.Repeat([]string{"Apple."}, 45)...)
}

func waitsForPlayback(c call, _ *Server) {
	c.says(&recording{onWrite: func() { time.Sleep(15 * time.Second) }}, 2*time.Second, longSentence, "River.")
}

func (v VoiceContract) mendsWhileIdle(c call, s *Server) {
	for _, idle := range []time.Duration{4 * time.Minute, 6 * time.Minute, 70 * time.Minute} {
		time.Sleep(idle)
		c.beginsWithin(v.prompt(), "Apple garden.")
	}
	s.Cut()
	time.Sleep(time.Second)
	c.beginsWithin(v.prompt(), "Window.")
}

func (v VoiceContract) mendsInReply(c call, s *Server) {
	time.Sleep(5 * time.Minute) // the spares expire
	time.AfterFunc(Latency/2, s.Cut)
	c.beginsWithin(2*(Handshake+Latency), "Apple garden.")

	if v.Socket {
		s.Mute.Store(true)
		time.AfterFunc(time.Second, func() { s.Mute.Store(false) })
		c.beginsWithin(4*time.Second, "Yellow.")
	}

	s.Mute.Store(true)
	start, out := time.Now(), &recording{}
	if err := c.speak(c.t.Context(), out, 0, "Apple."); err == nil || len(out.marks) > 0 || time.Since(start) > 11*time.Second {
		c.t.Errorf("a mute voice gave %v and marks %v after %v", err, out.marks, time.Since(start))
	}
	s.Mute.Store(false)

	text := strings.Repeat(longSentence+" ", 5)
	out = &recording{onWrite: s.Cut}
	if err := c.speak(c.t.Context(), out, 0, text); err == nil || len(out.sound) >= len(Speak(c.format, text)) {
		c.t.Errorf("a reply that broke midway gave %d bytes, %v", len(out.sound), err)
	}
	c.beginsWithin(Handshake+Latency, "River.")
}

func (v VoiceContract) refusesKey(c call, s *Server) {
	s.Settings.APIKey = "wrong-secret"
	c.speech = v.New(s.Settings).Open(c.t.Context(), c.format, "en")
	time.Sleep(time.Second)
	checkKeyRefused(c.t, c.speak(c.t.Context(), &recording{}, 0, "Apple."))
}

func (v VoiceContract) keepsCallsApart(c call, s *Server) {
	voice := v.New(s.Settings)
	var calls sync.WaitGroup
	for _, word := range vocabulary {
		calls.Go(func() {
			ctx, hangUp := context.WithCancel(c.t.Context())
			defer hangUp()
			own := c
			own.speech = voice.Open(ctx, c.format, "en")
			own.says(&recording{}, Latency, word+".", word+" "+word+".")
		})
	}
	calls.Wait()
	time.Sleep(time.Minute)
	c.speech = voice.Open(c.t.Context(), c.format, "en")
	c.beginsWithin(v.prompt(), "Apple.") // on a spare
}
