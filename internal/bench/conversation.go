package bench

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/client"
	"offhook/internal/fake"
)

const (
	patience       = 15 * time.Second       // for any one step
	endOfReply     = 600 * time.Millisecond // of quiet
	yielded        = 300 * time.Millisecond // of quiet
	interruptAfter = 500 * time.Millisecond
	hesitation     = 600 * time.Millisecond
)

// A script is what every caller says.
type script struct {
	kind      Kind
	codec     Codec
	questions []string
	halves    [][2]string // of sentences that a caller hesitates in
}

// newScript makes all the speech, so that it costs nothing during the load.
func newScript(kind Kind, codec Codec) script {
	s := script{
		kind: kind, codec: codec,
		questions: []string{
			"What time do you open on Monday?", "Is there parking nearby?", "How much does a visit cost?", "Please send me the address.",
		},
		halves: [][2]string{{"I would like to", "move my booking to Friday."}, {"Could you check the", "status of my order?"}},
	}
	for _, text := range slices.Concat(s.questions, s.halves[0][:], s.halves[1][:]) {
		if speech := fake.Phrase(text); codec == Opus {
			caller.Encode(speech)
		}
	}
	return s
}

// A conversation is what one caller experienced.
type conversation struct {
	name, failure                  string
	turns                          []string // the words of each that the agent replied to
	unheard                        int      // of those
	refused                        bool     // for want of room, which is also a failure
	length                         time.Duration
	greeting, gaps, yields, jitter []time.Duration
	hesitations, cutIns            int
}

// A call is a conversation in progress. After a failure its steps do nothing.
type call struct {
	conversation
	party   party
	replied time.Time // when the agent last began to speak
}

// converse hears the greeting and then, each round, asks a question, interrupts the answer, and
// says a sentence with a pause in its middle.
func (s script) converse(ctx context.Context, node *launch.Node, index, rounds int) conversation {
	party, dial, err := s.kind.open(node, index, s.codec)
	if err != nil {
		return conversation{failure: err.Error()}
	}
	defer party.Close()
	c, dialled := &call{party: party, conversation: conversation{name: nameOf(index)}}, time.Now()
	c.step(ctx, "no answer", dial)
	if c.failure != "" {
		return c.conversation
	}
	c.awaitSpeech(ctx, "no greeting", dialled, &c.greeting)
	for n := index; n < index+rounds && c.failure == ""; n++ {
		c.awaitQuiet(ctx, c.replied, endOfReply)
		c.ask(ctx, s.questions[n%len(s.questions)])
		c.interrupt(ctx, s.questions[(n+1)%len(s.questions)])
		c.awaitQuiet(ctx, c.replied, endOfReply)
		c.hesitate(ctx, s.halves[n%len(s.halves)])
	}
	c.awaitQuiet(ctx, c.replied, endOfReply)

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if party.Hangup(ctx) != nil && c.failure == "" {
		c.failure = "hang-up not accepted"
	}
	c.length, c.jitter = time.Since(dialled), party.Heard(dialled).Jitter()
	return c.conversation
}

func (c *call) ask(ctx context.Context, text string) {
	c.awaitSpeech(ctx, "no reply", c.say(ctx, text).End, &c.gaps)
	c.endTurn(text)
}

func (c *call) endTurn(text string) {
	if c.failure == "" {
		c.turns = append(c.turns, text)
	}
}

func (c *call) interrupt(ctx context.Context, text string) {
	pause(ctx, time.Until(c.replied.Add(interruptAfter)))
	said := c.say(ctx, text)
	stopped := c.awaitQuiet(ctx, said.Start, yielded)
	if c.failure == "" {
		// The caller's first packet took its length to fill, and the agent's last takes as long to play.
		c.yields = append(c.yields, stopped.Sub(said.Start)+2*caller.PacketTime)
	}
	c.awaitReply(ctx, "no reply after interrupting", said.End)
	c.endTurn(text)
}

func (c *call) hesitate(ctx context.Context, halves [2]string) {
	paused := c.say(ctx, halves[0]).End
	pause(ctx, time.Until(paused.Add(hesitation)))
	finished := c.say(ctx, halves[1]).End
	if c.failure != "" {
		return
	}
	c.hesitations++
	if c.party.Heard(paused).Until(finished).Sound() > 0 {
		c.cutIns++
	}
	c.awaitReply(ctx, "no reply after hesitating", finished)
	c.endTurn(halves[0] + " " + halves[1])
}

// awaitReply does not take an agent that is still talking for one that replied at once.
func (c *call) awaitReply(ctx context.Context, failure string, after time.Time) {
	c.awaitSpeech(ctx, failure, c.awaitQuiet(ctx, after, yielded), &c.gaps)
}

func (c *call) awaitSpeech(ctx context.Context, failure string, after time.Time, waits *[]time.Duration) {
	c.step(ctx, failure, func(ctx context.Context) (err error) {
		if c.replied, err = c.party.AwaitSound(ctx, after); err == nil {
			*waits = append(*waits, c.replied.Sub(after))
		}
		return err
	})
}

func (c *call) awaitQuiet(ctx context.Context, after time.Time, length time.Duration) (began time.Time) {
	c.step(ctx, "the agent never stopped", func(ctx context.Context) (err error) {
		began, err = c.party.AwaitQuiet(ctx, after, length)
		return err
	})
	return began
}

func (c *call) say(ctx context.Context, text string) (said caller.Span) {
	c.step(ctx, "the node hung up", func(ctx context.Context) (err error) {
		said, err = c.party.Say(ctx, fake.Phrase(text))
		return err
	})
	return said
}

func (c *call) step(ctx context.Context, failure string, do func(context.Context) error) {
	if c.failure != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := do(ctx)
	if refusal, ok := errors.AsType[*caller.Refusal](err); ok {
		c.failure, c.refused = refusal.Error(), refusal.Status() == http.StatusServiceUnavailable
	} else if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusServiceUnavailable {
		c.failure, c.refused = "request got 503 Service Unavailable", true
	} else if err != nil {
		c.failure = failure
	}
}
