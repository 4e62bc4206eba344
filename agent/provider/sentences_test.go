package provider

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/audio"
)

// scripted is a Synthesizer that meets each of its faults in turn, and then makes a second of audio.
type scripted struct {
	faults []error
	midway bool
	tries  int
}

var errHang = errors.New("hang")

func (s *scripted) Synthesize(ctx context.Context, _ string, emit func([]int16, int) error) error {
	var fault error
	if s.tries++; s.tries <= len(s.faults) {
		fault = s.faults[s.tries-1]
	}
	if fault == nil || s.midway {
		if err := emit(make([]int16, 24000), 24000); err != nil {
			return err
		}
	}
	if errors.Is(fault, errHang) {
		<-ctx.Done()
		return ctx.Err()
	}
	return fault
}

// slowOutput makes every write wait longer than a stall.
type slowOutput struct {
	bytes int
	marks [][2]int
}

func (o *slowOutput) Write(_ context.Context, data []byte) error {
	time.Sleep(2 * synthesisTimeout)
	o.bytes += len(data)
	return nil
}

func (o *slowOutput) Mark(textBytes int) { o.marks = append(o.marks, [2]int{textBytes, o.bytes}) }

func TestSentences(t *testing.T) {
	for name, test := range map[string]struct {
		voice scripted
		err   error
		tries int
	}{
		"speaks":                 {tries: 2},
		"tries again":            {scripted{faults: []error{io.EOF}}, nil, 3},
		"tries only twice":       {scripted{faults: []error{io.EOF, io.EOF}}, io.EOF, 2},
		"does not repeat itself": {scripted{faults: []error{io.EOF}, midway: true}, io.EOF, 1},
		"accepts a refusal":      {scripted{faults: []error{ErrRefused}}, ErrRefused, 1},
		"times out":              {scripted{faults: []error{errHang}, midway: true}, errSynthesizerStalled, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sentences, out := make(chan string, 2), &slowOutput{}
				sentences <- "Hi."
				sentences <- "Bye."
				close(sentences)
				err := Sentences(&test.voice).Open(t.Context(), audio.PCMU, "en").Speak(t.Context(), sentences, out)
				if !errors.Is(err, test.err) || test.voice.tries != test.tries {
					t.Errorf("%v after %d tries", err, test.voice.tries)
				}
				if err == nil && !slices.Equal(out.marks, [][2]int{{3, 8000}, {8, 16000}}) {
					t.Errorf("marks %v", out.marks)
				}
			})
		})
	}
}
