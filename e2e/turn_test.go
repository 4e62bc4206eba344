package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

const (
	openingSentence = "Our doors open at eight."
	longReply       = openingSentence + " The kitchen serves lunch from noon until three. Everything closes at midnight."
)

// startLongReply returns once the agent has said the first sentence of longReply, and when it was asked.
func startLongReply(t *testing.T) (*scene, phone, time.Time) {
	s := newScene(t)
	s.Script(replies{askHours: {Say: longReply}})
	p := s.Call(firstCaller)
	asked := p.Speak(fake.Phrase(askHours)).End
	p.HearStart(asked, openingSentence)
	return s, p, asked
}

func TestBargeInKeepsOnlyWhatWasPlayed(t *testing.T) {
	s, p, _ := startLongReply(t)
	p.Hear(p.Speak(fake.Phrase(askParking)).End, acknowledgement)

	history := s.Chat(askParking).String()
	s.Want(strings.Contains(history, "Our doors open") && !strings.Contains(history, "midnight"), "the model was told:\n%s", history)
	timeline := p.End().Timeline
	i := slices.IndexFunc(timeline, func(entry record.Entry) bool { return entry.Interrupted })
	s.Want(i >= 0 && strings.HasPrefix(timeline[i].Text, "Our doors open") && !strings.Contains(timeline[i].Text, "midnight"), "the timeline is %+v", timeline)
}

func TestBackchannelDoesNotEndTheReply(t *testing.T) {
	s, p, asked := startLongReply(t)
	p.Speak(fake.Phrase("Mm-hm."))
	p.HearStart(asked, longReply)
	p.Listen(asked)
	call := p.End()
	s.Want(slices.Equal(said(call, record.Assistant), []string{launch.Greeting, longReply}), "the timeline is %+v", call.Timeline)
}

func TestHesitationIsOneTurn(t *testing.T) {
	const start, rest = "I would like to", "book a table for two."
	s := newScene(t)
	p := s.Call(firstCaller)
	sentence := p.Speak(fake.Phrase(start), silence(600*time.Millisecond), fake.Phrase(rest))
	s.Want(p.Heard(sentence.Start).Until(sentence.End).Sound() == 0, "the agent cut in")
	p.Hear(sentence.End, acknowledgement)
	chat := s.Chat(rest)
	s.Want(chat.Last().Content == start+" "+rest, "the model was told:\n%s", chat)
}

func TestUnfinishedSentenceIsAnswered(t *testing.T) {
	newScene(t).Call(firstCaller).Ask("I would like to")
}

func TestCallOutlivesItsProviderSockets(t *testing.T) {
	const reply = "Behind the building."
	s := newScene(t)
	s.Script(replies{askParking: {Say: reply}})
	p := s.Call(firstCaller)
	p.Ask(askHours)
	s.Want(s.Recogniser.Cut() > 0 && s.Voice.Cut() > 0, "a provider had no socket to cut")
	p.Hear(p.Speak(fake.Phrase(askParking)).End, reply)
}

func TestFailingModelGetsAnApology(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]fake.Reply{
		"error": {Status: http.StatusInternalServerError},
		"empty": {Empty: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Script(replies{askHours: failure})
			p := s.Call(firstCaller)
			p.Ask(askHours)
			spoken := strings.Join(s.Voice.Spoken(), " ")
			s.Want(strings.Contains(strings.ToLower(spoken), "sorry"), "the agent said %q", spoken)
			p.Hear(p.Speak(fake.Phrase(askParking)).End, acknowledgement)
		})
	}
}
