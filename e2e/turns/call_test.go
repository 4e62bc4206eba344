package turns

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"offhook/agent"
	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/media"
)

const (
	packet = 20 * ms

	recognitionDelay = 100 * ms
	modelDelay       = 150 * ms
	voiceDelay       = 70 * ms
)

// monologue is what the agent says, whatever it is asked.
var monologue = []string{
	"We are open from nine in the morning until six in the evening on every weekday.",
	"You will find us on the corner of the market square, just behind the old library.",
	"Parking is free for the first two hours, and the bus stops right outside the door.",
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// An outcome is what the agent did in a scene.
type outcome struct {
	*scene
	spoke   bool
	gap     time.Duration // from the caller's last word to the agent's first sound; negative for a cut-in
	ended   bool          // the reply was abandoned
	entered bool          // the caller's words entered the history
	heard   []provider.Reading
}

// A call stands in for all that is around the agent, except its line and its recogniser.
type call struct {
	*media.ManualLine
	transcriber provider.Transcriber
	speech      map[string][]byte

	mu sync.Mutex
	outcome
}

// play runs a scene through the product's line and session. With greets, the agent speaks first.
func (s *studio) play(c *scene, transcriber provider.Transcriber, handling configs.TurnHandling, greets bool) (result outcome) {
	k := &call{ManualLine: media.NewManualLine(audio.PCMU), transcriber: transcriber, speech: map[string][]byte{}, outcome: outcome{scene: c}}
	for _, sentence := range monologue {
		k.speech[sentence] = audio.PCMU.Encode(nil, slices.Concat(s.say(c.agent, sentence), silence(200*ms)).pcm())
	}
	config := &configs.AgentConfig{TurnHandling: handling}
	if problems := config.Check(); len(problems) > 0 {
		s.t.Fatal(problems)
	}
	synctest.Test(s.t, func(t *testing.T) {
		ctx, hangUp := context.WithCancel(t.Context())
		var session sync.WaitGroup
		session.Go(func() {
			agent.Converse(ctx, agent.Options{
				Config: config, Line: k, Conversation: k, Phrases: agent.NewPhrases(), Log: slog.New(slog.DiscardHandler), TakesOver: greets,
				Lineup: agent.Lineup{Recognizer: provider.Utterances(k), Model: k, Voice: k, RecognizerPatience: 10 * time.Second, ModelPatience: time.Minute},
			})
		})
		k.carry(greets)
		k.note(func() { result, k.transcriber = k.outcome, nil })
		hangUp()
		session.Wait()
	})
	return result
}

// carry moves packets both ways until the scene is decided.
func (k *call) carry(greets bool) {
	random := rand.New(rand.NewChaCha8(k.seed))
	var played clip
	for now, decided := time.Duration(0), false; now < k.caller.duration()+3500*ms && !decided; now += packet {
		synctest.Wait()
		sent := clipOf(audio.PCMU.Decode(nil, k.Send(packet)))
		played = append(played, sent...)
		k.note(func() {
			if !k.spoke && sent.level() > 0 {
				k.spoke, k.gap = true, now-k.caller.duration()
			}
			decided = greets && k.ended || !greets && k.spoke
		})
		time.Sleep(packet)
		synctest.Wait()
		heard := silence(packet)
		for i := range heard {
			at := samples(now) + i
			direct := at - samples(k.echoDelay)
			room := 0.9*played.at(direct) + 0.35*played.at(direct-samples(11*ms)) - 0.2*played.at(direct-samples(37*ms))
			heard[i] = k.caller.at(at) + k.echoGain*room + k.hiss*random.NormFloat64()
		}
		if random.Float64() < k.loss {
			k.Lose(packet)
		} else {
			k.Receive(audio.PCMU.Encode(nil, heard.pcm()))
		}
	}
}

func (k *call) note(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// A steadyEar lets the agent finish with each thing that it hears, so that every run is the same.
type steadyEar struct{ audio.Ear }

func (e steadyEar) Hear(frame []byte) {
	e.Ear.Hear(frame)
	synctest.Wait()
}

func (k *call) Listen(ear audio.Ear) {
	if ear != nil {
		ear = steadyEar{ear}
	}
	k.ManualLine.Listen(ear)
}

func (k *call) Transcribe(ctx context.Context, utterance provider.Utterance) (reading provider.Reading, err error) {
	var transcriber provider.Transcriber
	if k.note(func() { transcriber = k.transcriber }); transcriber == nil { // the scene is over
		return reading, nil
	}
	if reading, err = transcriber.Transcribe(ctx, utterance); err == nil {
		k.note(func() { k.heard = append(k.heard, reading) })
	}
	return reading, err
}

func (*call) Warm(context.Context, provider.Request) {}

func (*call) Generate(ctx context.Context, _ provider.Request, emit func(provider.Delta)) (done provider.Completion, err error) {
	if err = sleep(ctx, modelDelay); err == nil {
		emit(provider.Delta{Text: strings.Join(monologue, " ")})
	}
	return done, err
}

func (k *call) Open(context.Context, audio.Format, string) provider.Speech { return k }

func (k *call) Speak(ctx context.Context, sentences <-chan string, out provider.Output) error {
	if err := sleep(ctx, voiceDelay); err != nil {
		return err
	}
	covered := -1
	for sentence := range sentences {
		data, known := k.speech[sentence]
		if !known { // such as a request to say that again
			data = k.speech[monologue[0]]
		}
		if err := out.Write(ctx, data); err != nil {
			return err
		}
		covered += 1 + len(sentence)
		out.Mark(covered)
	}
	return nil
}

func (*call) Request(context.Context, ...record.Entry) provider.Request { return provider.Request{} }
func (*call) Shorten() bool                                             { return false }
func (*call) Reserve(string) int                                        { return 0 }
func (*call) Task(record.ToolCall) agent.Task                           { return agent.Task{} }

func (k *call) Add(entry record.Entry) {
	k.note(func() { k.entered = k.entered || entry.Role == record.User })
}

func (k *call) Settle(_ int, entry record.Entry) {
	k.note(func() { k.ended = k.ended || entry.Interrupted })
}
