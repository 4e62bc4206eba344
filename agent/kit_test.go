package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
)

// In this kit sound is text: a letter is one byte followed by zeros. So the recogniser knows only
// the audio that it was sent, and the line knows which words were really played.
const (
	ms         = time.Millisecond
	frameTime  = 20 * ms
	letterTime = 60 * ms

	recognitionDelay = 100 * ms
	modelDelay       = 200 * ms
	voiceDelay       = 50 * ms
)

var errDown = errors.New("down")

func sound(text string) []byte {
	size := audio.PCMU.Bytes(letterTime)
	data := make([]byte, len(text)*size)
	for i := range len(text) {
		data[i*size] = text[i]
	}
	return data
}

func letters(data []byte) string { return string(bytes.ReplaceAll(data, []byte{0}, nil)) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// A scene is one call in virtual time. Set its first fields, and then start it.
type scene struct {
	Options
	script                     []answer // one for each request to the model
	tasks                      map[string]Task
	noFinals, voiceDown        bool
	lateAudio, recognizerFault bool // the voice writes on when cancelled; the recogniser panics

	t      *testing.T
	ctx    context.Context // the call's
	hangUp context.CancelFunc
	left   chan struct{}
	exit   *Exit

	mu        sync.Mutex
	ear       audio.Ear
	track     *audio.Track
	saying    []byte
	output    []byte
	lastSound time.Time
	streams   []*stream
	listenErr error
	requests  []provider.Request

	// Unguarded, so that the race detector holds the session to one user at a time.
	timeline []record.Entry
	leftOut  int
}

// play runs a test in a bubble, which also fails it if a goroutine outlives the call.
func play(t *testing.T, test func(s *scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &scene{t: t, ctx: t.Context(), left: make(chan struct{})}
		config := &configs.AgentConfig{RepeatMessage: "Pardon?", ErrorMessage: "Oops.", FailureMessage: "Call later."}
		config.TurnHandling.IdleMessages = []string{}
		if problems := config.Check(); len(problems) > 0 {
			t.Fatal(problems)
		}
		s.Options = Options{
			Config: config, Line: s, Conversation: s, Phrases: NewPhrases(), Log: slog.New(slog.DiscardHandler),
			Lineup: Lineup{Recognizer: recognizer{s}, Model: s, Voice: s, RecognizerPatience: 2 * time.Second, ModelPatience: 3 * time.Second},
		}
		test(s)
	})
}

func (s *scene) start(script ...answer) {
	ctx, hangUp := context.WithCancel(s.ctx)
	s.script, s.hangUp = script, hangUp
	go func() {
		defer close(s.left)
		s.exit = Converse(ctx, s.Options)
	}()
	var clock sync.WaitGroup
	clock.Go(func() {
		for sleep(ctx, frameTime) == nil {
			s.tick()
		}
	})
	s.t.Cleanup(func() { <-s.left; clock.Wait() })
	time.Sleep(frameTime / 2) // the caller acts between ticks
}

// The line and the caller.

func (*scene) Format() audio.Format { return audio.PCMU }

func (s *scene) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

func (s *scene) Listen(ear audio.Ear)    { s.locked(func() { s.ear = ear }) }
func (s *scene) Play(track *audio.Track) { s.locked(func() { s.track = track }) }

func (s *scene) toEar(tell func(audio.Ear)) {
	s.locked(func() {
		if s.ear != nil {
			tell(s.ear)
		}
	})
}

func (s *scene) tick() {
	frame := make([]byte, audio.PCMU.Bytes(frameTime))
	s.toEar(func(ear audio.Ear) {
		s.saying = s.saying[copy(frame, s.saying):]
		ear.Hear(frame)
	})
	s.locked(func() {
		if s.track == nil {
			return
		}
		if n := s.track.Read(frame); n > 0 {
			s.output, s.lastSound = append(s.output, frame[:n]...), time.Now()
		}
	})
}

// begin starts the caller's speech, and returns once its last letter is out.
func (s *scene) begin(text string) {
	s.toEar(func(ear audio.Ear) { s.saying = sound(text); ear.Voice(audio.VoiceOn) })
	time.Sleep(time.Duration(len(text)) * letterTime)
}

// say returns when the silence after the text has been noticed.
func (s *scene) say(text string) {
	s.begin(text)
	time.Sleep(60 * ms)
	s.toEar(func(ear audio.Ear) { ear.Voice(audio.VoiceOff) })
}

func (s *scene) mumble(d time.Duration) { s.say(strings.Repeat("\x00", int(d/letterTime))) }

func (s *scene) press(keys string) {
	for _, key := range keys {
		s.toEar(func(ear audio.Ear) { ear.Key(key) })
		time.Sleep(200 * ms)
	}
}

func (s *scene) played() (text string) {
	s.locked(func() { text = letters(s.output) })
	return text
}

func (s *scene) awaitPlayed(text string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.played(), text); time.Sleep(frameTime) {
		if time.Now().After(deadline) {
			s.t.Fatalf("played %q, and never %q", s.played(), text)
		}
	}
}

// The recogniser.

type recognizer struct{ *scene }

type stream struct {
	scene   *scene
	ctx     context.Context
	close   context.CancelFunc
	results chan provider.Transcript
	text    string
	size    int
}

func (r recognizer) Listen(ctx context.Context, _ audio.Format, _ string) (provider.Recognition, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listenErr != nil {
		return nil, r.listenErr
	}
	c := &stream{scene: r.scene, results: make(chan provider.Transcript, 1000)}
	c.ctx, c.close = context.WithCancel(ctx)
	r.streams = append(r.streams, c)
	return c, nil
}

// dropRecognizer breaks the connection. New ones fail with listenErr, if that is set.
func (s *scene) dropRecognizer(listenErr error) {
	s.locked(func() { s.listenErr = listenErr; s.streams[len(s.streams)-1].close() })
}

func (c *stream) report(state provider.TranscriptState) {
	t := provider.Transcript{Text: strings.TrimSpace(c.text), State: state, Through: audio.PCMU.Duration(c.size)}
	if state == provider.Partial {
		c.results <- t
		return
	}
	c.text = ""
	time.AfterFunc(recognitionDelay, func() { c.results <- t })
}

func (c *stream) Send(data []byte) error {
	if c.size += len(data); letters(data) != "" {
		c.text += letters(data)
		if strings.Contains(c.text, " ") || c.scene.noFinals {
			c.report(provider.Partial)
		}
	}
	return c.ctx.Err()
}

func (c *stream) Cue(cue provider.Cue) error {
	if cue == provider.Paused && !c.scene.noFinals {
		c.report(provider.Final)
	}
	return c.ctx.Err()
}

func (c *stream) Receive() (provider.Transcript, error) {
	select {
	case t := <-c.results:
		if c.scene.recognizerFault {
			panic("a bug in the recogniser")
		}
		return t, nil
	case <-c.ctx.Done():
		return provider.Transcript{}, errDown
	}
}

func (c *stream) Close() { c.close() }

// The model.

// An answer is what the model does with one request: text, then one of the rest.
type answer struct {
	text           string
	tools          []string
	err            error
	stalls, panics bool
}

func (*scene) Warm(context.Context, provider.Request) {}

func (s *scene) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (done provider.Completion, err error) {
	a := answer{err: errors.New("the script has run out")}
	s.locked(func() {
		if s.requests = append(s.requests, request); len(s.script) > 0 {
			a, s.script = s.script[0], s.script[1:]
		}
	})
	if err := sleep(ctx, modelDelay); err != nil {
		return done, err
	}
	for word := range strings.SplitAfterSeq(a.text, " ") {
		emit(provider.Delta{Text: word})
	}
	for _, name := range a.tools {
		emit(provider.Delta{Calling: true})
		done.ToolCalls = append(done.ToolCalls, record.ToolCall{ID: name, Name: name, Arguments: "{}"})
	}
	switch {
	case a.panics:
		panic("a bug in the model")
	case a.stalls:
		return done, sleep(ctx, time.Hour)
	}
	return done, a.err
}

// The voice.

func (s *scene) Open(context.Context, audio.Format, string) provider.Speech { return s }

func (s *scene) Speak(ctx context.Context, sentences <-chan string, out provider.Output) error {
	covered, space := 0, ""
	for sentence := range sentences {
		if err := sleep(ctx, voiceDelay); err != nil {
			return err
		}
		if s.voiceDown {
			return errDown
		}
		if err := out.Write(ctx, sound(space+sentence)); err != nil {
			return err
		}
		covered, space = covered+len(space+sentence), " "
		out.Mark(covered)
	}
	if s.lateAudio && ctx.Err() != nil {
		time.Sleep(time.Second)
		return out.Write(ctx, sound("LATE"))
	}
	return nil
}

// The conversation.

func (s *scene) Request(_ context.Context, pending ...record.Entry) provider.Request {
	return provider.Request{Messages: record.Messages(slices.Concat(s.timeline[s.leftOut:], pending))}
}

func (s *scene) Shorten() bool {
	if s.leftOut >= len(s.timeline)-1 {
		return false
	}
	s.leftOut++
	return true
}

func (s *scene) Add(entry record.Entry)              { s.timeline = append(s.timeline, entry) }
func (s *scene) Settle(slot int, entry record.Entry) { s.timeline[slot] = entry }
func (s *scene) Task(call record.ToolCall) Task      { return s.tasks[call.Name] }

func (s *scene) Reserve(text string) int {
	s.Add(record.Entry{Role: record.Assistant, Text: text})
	return len(s.timeline) - 1
}

func tool(takes time.Duration, result string) Task {
	return Task{Run: func(ctx context.Context) Result { return Result{Text: result, Failed: sleep(ctx, takes) != nil} }}
}

// The checks.

// finish lets the call come to rest, hangs up, and checks all that was played and recorded.
func (s *scene) finish(played string, timeline ...string) {
	s.t.Helper()
	time.Sleep(15 * time.Second)
	s.end(timeline...)
	if got := s.played(); got != played {
		s.t.Errorf("played %q, want %q", got, played)
	}
}

// end hangs up now and checks the timeline, in which ~ marks an interrupted reply.
func (s *scene) end(timeline ...string) {
	s.t.Helper()
	s.hangUp()
	<-s.left
	s.wantTimeline(timeline...)
}

func (s *scene) wantTimeline(want ...string) {
	s.t.Helper()
	var got []string
	for _, e := range s.timeline {
		if e.Text != "" {
			got = append(got, fmt.Sprint(e.Role, ": ", e.Text, map[bool]string{true: "~"}[e.Interrupted]))
		}
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("timeline:\n got %q\nwant %q", got, want)
	}
}

// wantAsked checks the messages of each request, joined by |.
func (s *scene) wantAsked(want ...string) {
	s.t.Helper()
	var got []string
	for _, request := range s.requests {
		var texts []string
		for _, message := range request.Messages {
			texts = append(texts, message.Text)
		}
		got = append(got, strings.Join(texts, "|"))
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("requests:\n got %q\nwant %q", got, want)
	}
}

func (s *scene) awaitExit(want record.EndReason) {
	s.t.Helper()
	select {
	case <-s.left:
	case <-time.After(time.Minute):
		s.t.Fatal("the agent did not leave")
	}
	if s.exit == nil || s.exit.Reason != want {
		s.t.Fatalf("exit = %+v, want %s", s.exit, want)
	}
}
