package fake

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"offhook/internal/audio"
)

// The voice is a tone whose length follows the text, so a listener can tell how much of a
// reply was played, and whether at the right rate.
const (
	VoiceHz = 400
	PerChar = 50 * time.Millisecond

	chunkChars    = 4
	chunkInterval = chunkChars * PerChar / 4 // four times as fast as speech
)

// A Voice speaks Deepgram's /v1/speak. It synthesises on Flush and at the end of a sentence.
type Voice struct {
	Sockets
	spoken []string
}

// Spoken returns the texts that it was asked to synthesise, in order.
func (v *Voice) Spoken() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.spoken)
}

// A synthesis is audio to send and the message that follows it.
type synthesis struct {
	chars  int
	then   string
	due    time.Time
	clears int64 // how many Clear messages came before it; one more abandons it
}

func (v *Voice) serve(ctx context.Context, s socket) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var clears atomic.Int64
	queue := make(chan synthesis, 256)
	defer close(queue)
	go synthesise(ctx, s, queue, &clears)

	var buffered string
	flush := func(then string) {
		text := strings.TrimSpace(buffered)
		buffered = ""
		if text != "" {
			v.mu.Lock()
			v.spoken = append(v.spoken, text)
			v.mu.Unlock()
		}
		queue <- synthesis{len(text), then, time.Now().Add(v.delays.FirstAudio), clears.Load()}
	}
	for {
		_, data, err := s.receive()
		if err != nil {
			return
		}
		switch message := parseControl(data); message.Type {
		case "Speak":
			buffered += message.Text
			if text := strings.TrimSpace(buffered); text != strings.TrimRight(text, ".?!") {
				flush("")
			}
		case "Flush":
			flush("Flushed")
		case "Clear":
			buffered = ""
			queue <- synthesis{then: "Cleared", clears: clears.Add(1)}
		case "Close":
			return
		}
	}
}

func synthesise(ctx context.Context, s socket, queue <-chan synthesis, clears *atomic.Int64) {
	s.send(websocket.MessageText, []byte(`{"type":"Metadata","request_id":"fake","model_name":"fake"}`))
	chunk, sequence := chunkOf(s.format), 0
	for job := range queue {
		wanted := func() bool { return job.clears == clears.Load() }
		for left, due := job.chars, job.due; left > 0 && wanted() && sleepUntil(ctx, due); left -= chunkChars {
			s.send(websocket.MessageBinary, chunk[:s.format.Bytes(time.Duration(min(left, chunkChars))*PerChar)])
			due = time.Now().Add(chunkInterval)
		}
		if job.then == "Cleared" || job.then != "" && wanted() {
			s.send(websocket.MessageText, fmt.Appendf(nil, `{"type":%q,"sequence_id":%d}`, job.then, sequence))
			sequence++
		}
	}
}

// chunks holds a chunk of the tone in each format that has been asked for.
var chunks sync.Map

func chunkOf(format audio.Format) []byte {
	chunk, ok := chunks.Load(format)
	if !ok {
		chunk, _ = chunks.LoadOrStore(format, tone(format, chunkChars*PerChar))
	}
	return chunk.([]byte)
}

func tone(format audio.Format, length time.Duration) []byte {
	pcm := make([]int16, format.Bytes(length)/format.SampleSize())
	for i := range pcm {
		pcm[i] = int16(6000 * math.Sin(2*math.Pi*VoiceHz*float64(i)/float64(format.Rate)))
	}
	return format.Encode(nil, pcm)
}
