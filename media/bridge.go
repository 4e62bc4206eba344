package media

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"offhook/internal/audio"
	"offhook/internal/safely"
	"offhook/media/resample"
)

const (
	// Jitter and drift build up a backlog. Past easyBacklog it is shed in silence, where nobody
	// notices, and past maxBacklog in any sound.
	easyBacklog = 60 * time.Millisecond
	maxBacklog  = 200 * time.Millisecond
	quietPeak   = 400 // about -38 dB
)

// A keySender is a line that can pass keys on.
type keySender interface {
	SendKeys(ctx context.Context, keys string) error
}

// Bridge lets two lines of any formats hear each other until ctx ends, and then leaves both with
// no ear and no track. Keys pass to a line that has a SendKeys method like that of [RTPLeg].
// It returns early only with the error of a panic.
func Bridge(ctx context.Context, a, b audio.Line) error {
	directions, ctx := errgroup.WithContext(ctx)
	for _, ends := range [][2]audio.Line{{a, b}, {b, a}} {
		directions.Go(func() error {
			return safely.Run(slog.Default(), func() error { relay(ctx, ends[0], ends[1]); return nil })
		})
	}
	return directions.Wait()
}

func relay(ctx context.Context, from, to audio.Line) {
	ear := &relayEar{
		converter: resample.NewConverter(from.Format(), to.Format()),
		track:     audio.NewTrack(to.Format()), keys: make(chan rune, maxKeys),
	}
	to.Play(ear.track)
	defer to.Play(nil)
	from.Listen(ear)
	defer from.Listen(nil)
	for {
		select {
		case key := <-ear.keys:
			if sender, ok := to.(keySender); ok {
				_ = sender.SendKeys(ctx, string(key)) // like audio, a key is lost on a line that is held or gone
			}
		case <-ctx.Done():
			return
		}
	}
}

// A relayEar writes what it hears to the other line's track.
type relayEar struct {
	converter *resample.Converter
	track     *audio.Track
	keys      chan rune
	pcm       []int16
}

func (e *relayEar) Hear(frame []byte) {
	converted, progress := e.converter.Convert(nil, frame), e.track.Progress()
	if backlog := progress.Written - progress.Played; backlog >= maxBacklog || backlog >= easyBacklog && e.isQuiet(converted) {
		return
	}
	_ = e.track.Write(context.Background(), converted) // so short a backlog never makes it wait
}

func (e *relayEar) isQuiet(frame []byte) bool {
	e.pcm = e.track.Format().Decode(e.pcm[:0], frame)
	return isQuiet(e.pcm)
}

func isQuiet(pcm []int16) bool {
	return !slices.ContainsFunc(pcm, func(sample int16) bool { return sample > quietPeak || sample < -quietPeak })
}

func (e *relayEar) Key(key rune) {
	select {
	case e.keys <- key:
	default:
	}
}

func (*relayEar) Voice(audio.Voice) {}
func (*relayEar) Hold(bool)         {}
