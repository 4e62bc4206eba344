package turns

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"offhook/agent/provider"
	"offhook/agent/provider/local"
	"offhook/internal/audio"
	"offhook/media/resample"
)

const (
	recordings  = "/usr/share/asterisk/sounds/en/"
	transcripts = "/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz"
	needs       = "the benchmark needs Debian's sox, espeak-ng, asterisk-core-sounds-en and asterisk-core-sounds-en-wav"

	// A voice is one of these, or one of espeak-ng's.
	recorded = "recorded"
	linda    = "en_US-ljspeech-medium"
	john     = "en_US-john-medium"
)

var linear = audio.Linear(rate)

// A studio makes speech and recognises it, and keeps both on disk.
type studio struct {
	t      *testing.T
	dir    string
	engine *local.Engine
	// Models are loaded by a goroutine outside simulated time, and only if the cache lacks something.
	work chan func()
	done chan struct{}
}

func newStudio(t *testing.T) *studio {
	base, err := os.UserCacheDir()
	s := &studio{t, filepath.Join(base, "offhook", "bench-turns"), local.New(local.Options{Progress: os.Stderr}), make(chan func()), make(chan struct{})}
	s.check(err)
	s.check(os.MkdirAll(s.dir, 0o750))
	go func() {
		for job := range s.work {
			job()
			s.done <- struct{}{}
		}
	}()
	t.Cleanup(func() { close(s.work); s.engine.Close() })
	return s
}

func (s *studio) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v (%s)", err, needs)
	}
}

func (s *studio) cached(key []byte, produce func() ([]byte, error)) (data []byte, err error) {
	path := filepath.Join(s.dir, fmt.Sprintf("%x", sha256.Sum256(key)))
	if data, err = os.ReadFile(filepath.Clean(path)); err == nil {
		return data, nil
	}
	s.work <- func() { data, err = produce() }
	if <-s.done; err != nil {
		return nil, err
	}
	draft := fmt.Sprint(path, ".", os.Getpid())
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return nil, err
	}
	return data, os.Rename(draft, path)
}

// say returns text in a voice. For the recorded voice, text names a recording.
func (s *studio) say(voice, text string) clip { return s.take("", "160", voice, text) }

// retake returns text as the voice says it another time, so that it is not the sound that was tuned on.
func (s *studio) retake(voice, text string) clip { return s.take("again ", "175", voice, text) }

// take keeps speech under a name. Piper is random, and espeak-ng goes by the words a minute.
func (s *studio) take(name, pace, voice, text string) clip {
	data, err := s.cached([]byte(name+voice+"\n"+text), func() (wav []byte, err error) {
		switch {
		case strings.HasSuffix(voice, "-medium"):
			return s.piper(voice, text)
		case voice == recorded:
			wav, err = os.ReadFile(filepath.Clean(recordings + text + ".wav"))
		default:
			wav, err = exec.CommandContext(s.t.Context(), "espeak-ng", "-v", voice, "-s", pace, "--stdout", text).Output()
		}
		if err != nil {
			return nil, err
		}
		sox := exec.CommandContext(s.t.Context(), "sox", strings.Fields("-R -v 0.8 -t wav - -r 8000 -c 1 -L -t s16 -")...)
		sox.Stdin = bytes.NewReader(wav)
		return sox.Output()
	})
	s.check(err)
	return clipOf(linear.Decode(nil, data)).trimmed().atLevel(speechLevel)
}

func (s *studio) piper(voice, text string) ([]byte, error) {
	synthesizer, err := s.engine.Synthesizer(voice)
	if err != nil {
		return nil, err
	}
	var narrow []int16
	err = synthesizer.Synthesize(s.t.Context(), text, func(pcm []int16, from int) error {
		resampler := resample.New(from, rate)
		narrow = resampler.Flush(resampler.Process(narrow, pcm))
		return nil
	})
	return linear.Encode(nil, narrow), err
}

// Transcribe implements provider.Transcriber with Moonshine, which takes a fixed simulated time.
func (s *studio) Transcribe(ctx context.Context, utterance provider.Utterance) (reading provider.Reading, err error) {
	if err := sleep(ctx, recognitionDelay); err != nil {
		return reading, err
	}
	name := fmt.Appendln(nil, local.DefaultTranscriber, utterance.Overlaps)
	data, err := s.cached(audio.Linear(provider.TranscriberRate).Encode(name, utterance.PCM), func() ([]byte, error) {
		transcriber, err := s.engine.Transcriber("")
		if err != nil {
			return nil, err
		}
		fresh, err := transcriber.Transcribe(s.t.Context(), utterance) // ctx is in simulated time
		if err != nil {
			return nil, err
		}
		return json.Marshal(fresh)
	})
	if err == nil {
		err = json.Unmarshal(data, &reading)
	}
	if err != nil {
		s.t.Error(err)
	}
	return reading, err
}
