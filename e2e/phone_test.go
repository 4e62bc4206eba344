package e2e

import (
	"errors"
	"slices"
	"strings"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// After this much quiet, the agent has finished.
const endOfReply = 700 * time.Millisecond

// A phone is a caller in a scene.
type phone struct {
	*caller.Phone
	s *scene
}

// Phone returns a phone that has not dialled.
func (s *scene) Phone(options caller.Options) phone {
	s.Helper()
	options.Node, options.KeepAudio = s.Node.SIP, true
	p, err := caller.Open(options)
	s.Check(err)
	s.Cleanup(p.Close)
	return phone{p, s}
}

// Call dials the agent from a number and listens to its greeting.
func (s *scene) Call(from string) phone {
	s.Helper()
	p := s.Phone(caller.Options{Number: from})
	p.Listen(p.Connect())
	return p
}

// Connect dials the agent and returns when it did.
func (p phone) Connect() time.Time {
	p.s.Helper()
	dialled := time.Now()
	p.s.Check(p.Dial(p.s.Soon(), launch.Number))
	return dialled
}

// Refused dials a number that must answer with a SIP status.
func (p phone) Refused(status int, number string) {
	p.s.Helper()
	err := p.Dial(p.s.Soon(), number)
	refusal, ok := errors.AsType[*caller.Refusal](err)
	p.s.Want(ok && refusal.Status() == status, "dialling %s: got %v, want %d", number, err, status)
}

// Speak says sounds one after another, with no gap.
func (p phone) Speak(sounds ...[]int16) caller.Span {
	p.s.Helper()
	span, err := p.Say(p.s.Soon(), slices.Concat(sounds...))
	p.s.Check(err)
	return span
}

func silence(length time.Duration) []int16 { return make([]int16, length*caller.Rate/time.Second) }

// Listen waits for the agent to speak after a moment and to finish, and returns what came.
func (p phone) Listen(after time.Time) caller.Packets {
	p.s.Helper()
	began, err := p.AwaitSound(p.s.Soon(), after)
	p.s.Check(err)
	_, err = p.AwaitQuiet(p.s.Soon(), began, endOfReply)
	p.s.Check(err)
	return p.Heard(after)
}

// The fake voice's length can be off by a packet at each end of each sentence.
const lengthSlack = 150 * time.Millisecond

// spokenLength is how long the fake voice takes over a text, less the spaces between its sentences.
func spokenLength(text string) time.Duration {
	return time.Duration(len(text)-strings.Count(text, ". ")) * fake.PerChar
}

// HearStart waits until the agent has said as much as a text since a moment.
func (p phone) HearStart(after time.Time, text string) {
	p.s.Helper()
	p.s.Eventually("the agent has said "+text, func() bool { return p.Heard(after).Sound() >= spokenLength(text)-lengthSlack })
}

// Hear waits for the agent to say as much as a text since a moment, and no more.
func (p phone) Hear(after time.Time, text string) caller.Packets {
	p.s.Helper()
	p.HearStart(after, text)
	heard := p.Listen(after)
	p.s.Want(heard.Sound() <= spokenLength(text)+lengthSlack, "the agent spoke for %v, and %q takes %v", heard.Sound(), text, spokenLength(text))
	return heard
}

// Ask says a text, listens to the reply, and returns the model request that it answered.
func (p phone) Ask(text string) fake.Chat {
	p.s.Helper()
	p.Listen(p.Speak(fake.Phrase(text)).End)
	return p.s.Chat(text)
}

// Chat returns the newest model request that ends in the caller saying a text.
func (s *scene) Chat(text string) fake.Chat {
	s.Helper()
	chats := s.Model.Chats()
	for _, chat := range slices.Backward(chats) {
		if chat.Answers(text) {
			return chat
		}
	}
	s.Fatalf("no model request ends in %q:\n%v", text, chats)
	return fake.Chat{}
}

// ID returns the id of the phone's call.
func (p phone) ID() string {
	p.s.Helper()
	return p.s.Find(func(call record.CallSummary) bool { return call.SIPCallID == p.CallID() })
}

// End hangs up and returns the record of the ended call.
func (p phone) End() record.Call {
	p.s.Helper()
	p.s.Check(p.Hangup(p.s.Soon()))
	return p.s.Record(p.ID(), ended)
}

// AwaitHangup waits for the node to hang up, and returns the record of the ended call.
func (p phone) AwaitHangup() record.Call {
	p.s.Helper()
	_, err := p.AwaitRequest(p.s.Soon(), "BYE")
	p.s.Check(err)
	return p.s.Record(p.ID(), ended)
}
