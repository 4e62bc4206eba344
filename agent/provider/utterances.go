package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"offhook/internal/audio"
	"offhook/internal/safely"
	"offhook/media/resample"
)

// TranscriberRate is the sample rate that a Transcriber takes.
const TranscriberRate = 16000

const (
	preRoll      = 700 * time.Millisecond // covers a Speaking cue that is half a second late
	settleAfter  = 100 * time.Millisecond // a shorter pause is a gap between words
	previewAfter = time.Second
	// Whisper's window is 30 s, so long speech is cut at a pause, or failing that where it is quietest.
	cutAtPause, cutAnyway = 20 * time.Second, 25 * time.Second
	maxBacklog            = 3 // cut pieces that may wait for the transcriber
	transcribeTimeout     = 15 * time.Second
)

var (
	errTranscriberStalled = fmt.Errorf("the recogniser gave no transcript in %v; check its server, or use a smaller model", transcribeTimeout)
	errTranscriberBehind  = errors.New("the recogniser is slower than speech; use a smaller model or a faster machine")
)

// Utterances makes a Recognizer that transcribes the whole turn so far at each pause.
func Utterances(transcriber Transcriber) Recognizer { return utterances{transcriber} }

type utterances struct{ transcriber Transcriber }

func (u utterances) Listen(ctx context.Context, format audio.Format, language string) (Recognition, error) {
	s := &utteranceStream{transcriber: u.transcriber, format: format, language: language, queued: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancelCause(ctx)
	return s, nil
}

// An utteranceStream queues work as audio and cues come, and Receive does it.
type utteranceStream struct {
	transcriber Transcriber
	format      audio.Format
	language    string
	ctx         context.Context
	end         context.CancelCauseFunc
	queued      chan struct{}

	mu        sync.Mutex
	sent      int    // bytes in the whole stream
	speech    []byte // the turn so far, without its long silences
	stretch   int    // where in speech the caller last began
	quiet     []byte // the newest audio since the caller stopped
	speaking  bool
	previewed bool
	overlaps  bool // the turn began over the agent's speech
	settling  *time.Timer
	jobs      []*transcription // the first may be running
}

// A transcription is audio that waits for the text of its Transcript.
type transcription struct {
	Transcript
	data     []byte
	overlaps bool
	ctx      context.Context
	cancel   context.CancelFunc
}

func (s *utteranceStream) Send(data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	s.sent += len(data)
	if !s.speaking {
		s.quiet = append(s.quiet, data...)
		s.quiet = slices.Delete(s.quiet, 0, max(0, len(s.quiet)-s.format.Bytes(preRoll)))
		return nil
	}
	s.speech = append(s.speech, data...)
	for limit := s.format.Bytes(cutAnyway); len(s.speech) >= limit; {
		s.finalise(quietest(s.format, s.speech[:limit]))
	}
	if !s.previewed && len(s.jobs) == 0 && len(s.speech) >= s.format.Bytes(preRoll+previewAfter) {
		s.queue(Partial, slices.Clone(s.speech), s.sent)
	}
	return context.Cause(s.ctx)
}

func (s *utteranceStream) Cue(cue Cue) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch cue {
	case Overlapping:
		s.overlaps = true
	case Speaking:
		s.stopSettling()
		s.drop(Settled)
		if !s.speaking {
			s.speaking, s.stretch = true, len(s.speech)
			s.speech, s.quiet = append(s.speech, s.quiet...), s.quiet[:0]
		}
	case Paused:
		s.stopSettling()
		s.speaking = false
		var timer *time.Timer
		timer = time.AfterFunc(settleAfter, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.settling == timer {
				safely.Do(slog.Default(), s.settle, s.end)
			}
		})
		s.settling = timer
	case TurnTaken:
		s.stopSettling()
		s.overlaps = false
		s.drop(Partial, Settled, Final)
		if !s.speaking {
			s.stretch = len(s.speech)
		}
		// Speech that is still going on cannot have been used yet.
		s.speech, s.stretch, s.previewed = append([]byte(nil), s.speech[s.stretch:]...), 0, false
	}
	return context.Cause(s.ctx)
}

func (s *utteranceStream) stopSettling() {
	if s.settling != nil {
		s.settling.Stop()
		s.settling = nil
	}
}

func (s *utteranceStream) settle() {
	switch {
	case len(s.speech) == 0:
		s.queue(Settled, nil, s.sent)
	case len(s.speech) < s.format.Bytes(cutAtPause):
		s.queue(Settled, slices.Concat(s.speech, s.quiet), s.sent)
	default:
		s.speech, s.quiet = append(s.speech, s.quiet...), s.quiet[:0]
		s.finalise(len(s.speech))
	}
}

// finalise hands over the start of the speech for good.
func (s *utteranceStream) finalise(bytes int) {
	s.queue(Final, s.speech[:bytes], s.sent-(len(s.speech)-bytes))
	s.speech, s.stretch = append([]byte(nil), s.speech[bytes:]...), max(0, s.stretch-bytes)
	if len(s.jobs) > maxBacklog {
		s.end(errTranscriberBehind)
	}
}

// queue adds work in place of any that it makes needless.
func (s *utteranceStream) queue(state TranscriptState, data []byte, through int) {
	s.drop(Partial, Settled)
	job := &transcription{Transcript: Transcript{State: state, Through: s.format.Duration(through)}, data: data, overlaps: s.overlaps}
	job.ctx, job.cancel = context.WithCancel(s.ctx)
	s.jobs = append(s.jobs, job)
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

func (s *utteranceStream) drop(states ...TranscriptState) {
	s.jobs = slices.DeleteFunc(s.jobs, func(job *transcription) bool {
		dropped := slices.Contains(states, job.State)
		if dropped {
			job.cancel()
		}
		return dropped
	})
}

func (s *utteranceStream) Receive() (Transcript, error) {
	for s.ctx.Err() == nil {
		job := s.next()
		if job == nil {
			select {
			case <-s.queued:
			case <-s.ctx.Done():
			}
			continue
		}
		reading, err := s.transcribe(job)
		switch {
		case !s.finish(job):
		case err != nil:
			s.end(err)
		default:
			job.Text, job.Unsure = reading.Text, reading.Unsure
			return job.Transcript, nil
		}
	}
	return Transcript{}, context.Cause(s.ctx)
}

func (s *utteranceStream) next() *transcription {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) == 0 {
		return nil
	}
	return s.jobs[0]
}

// finish takes a job off the queue and reports whether it was still wanted.
func (s *utteranceStream) finish(job *transcription) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if job.ctx.Err() != nil {
		return false
	}
	job.cancel()
	s.jobs = slices.Delete(s.jobs, 0, 1)
	s.previewed = s.previewed || job.State == Partial
	return true
}

func (s *utteranceStream) transcribe(job *transcription) (Reading, error) {
	if len(job.data) == 0 {
		return Reading{}, nil
	}
	ctx, cancel := context.WithTimeoutCause(job.ctx, transcribeTimeout, errTranscriberStalled)
	defer cancel()
	resampler := resample.New(s.format.Rate, TranscriberRate)
	pcm := resampler.Flush(resampler.Process(nil, s.format.Decode(nil, job.data)))
	reading, err := s.transcriber.Transcribe(ctx, Utterance{PCM: pcm, Language: s.language, Overlaps: job.overlaps})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reading, err
}

func (s *utteranceStream) Close() {
	s.end(net.ErrClosed)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopSettling()
}
