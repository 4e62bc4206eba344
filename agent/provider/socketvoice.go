package provider

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"offhook/internal/audio"
	"offhook/internal/safely"
)

// MaxSaid is the most characters that a Dialect is given at once, with a space after them.
const MaxSaid = 1000

// A VoiceProtocol describes a WebSocket voice to NewSocketVoice.
type VoiceProtocol struct {
	Endpoint func(format audio.Format, language string) Endpoint
	Dialect  func(socket *Socket, format audio.Format, language string) Dialect
	// Linger is how long a batch stays open for the next sentence, which then carries on its
	// intonation. It is zero for a voice that is silent until the batch has ended.
	Linger time.Duration
}

// A Dialect speaks a voice's protocol on one socket, for one batch of sentences at a time. A send
// that fails ends the socket, so the methods that send return nothing.
type Dialect interface {
	// Room is how many more characters the socket's limits allow. A new socket has over MaxSaid.
	Room() int
	// Worn reports whether it is time to get another socket ready.
	Worn() bool
	// Say adds text to the open batch, or begins one.
	Say(text string)
	// End says that the batch has no more text.
	End()
	// Cancel gives up a batch that is not done, whether or not it has ended.
	Cancel()
	// Read returns what a frame holds for the current batch. It is given every frame.
	Read(frame Frame) (Sound, error)
}

// A Sound is part of a voice's answer to a batch.
type Sound struct {
	Audio   []byte
	Words   []Word // words or single characters, timed from the start of the batch
	Warning string // explains a stall, if one follows
	Done    bool
}

// A Word is a piece of text and where in the audio it ends, which is zero if that is not known.
type Word struct {
	Text string
	End  time.Duration
}

// Seconds converts a provider's time. It rounds, because a float may fall just short.
func Seconds(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}

// A SocketVoice is a Voice that gives each call a WebSocket of its own, and keeps it fit for use.
type SocketVoice struct {
	protocol VoiceProtocol
	life     context.Context
	end      context.CancelFunc

	mu     sync.Mutex
	spares map[string]*Spares // by URL
}

// NewSocketVoice returns a voice that dials nothing until it is opened.
func NewSocketVoice(protocol VoiceProtocol) *SocketVoice {
	v := &SocketVoice{protocol: protocol, spares: map[string]*Spares{}}
	v.life, v.end = context.WithCancel(context.Background())
	return v
}

// Open implements Voice.
func (v *SocketVoice) Open(ctx context.Context, format audio.Format, language string) Speech {
	endpoint := v.protocol.Endpoint(format, language)
	ctx, fail := context.WithCancelCause(ctx)
	s := &socketSpeech{
		protocol: v.protocol, call: ctx, service: endpoint.Service, format: format, language: language,
		spares: v.sparesFor(endpoint), replies: make(chan *socketReply),
	}
	s.spares.Warm()
	go safely.Do(slog.Default(), s.run, fail)
	return s
}

// Close drops the spare sockets now, which otherwise expire by themselves. Calls go on.
func (v *SocketVoice) Close() { v.end() }

func (v *SocketVoice) sparesFor(endpoint Endpoint) *Spares {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.spares[endpoint.URL] == nil {
		v.spares[endpoint.URL] = NewSpares(v.life, endpoint)
	}
	return v.spares[endpoint.URL]
}
