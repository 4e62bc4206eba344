package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
)

// The limits of a set-up load.
const (
	MaxSetUpRate = 1000
	MaxSetUps    = 60000
)

// SetUpOptions describe a load of short calls. Each is answered, hears the greeting begin, and hangs up.
type SetUpOptions struct {
	Executable string
	Rate       int // calls a second
	Duration   time.Duration
	Webhook    bool // every event goes to a receiver
	// Analysis has every caller ask a question first, since a call without words is not analysed.
	Analysis bool
}

// A SetUpReport is how a node bore a rate of new calls.
type SetUpReport struct {
	Calls    int            `json:"calls"`
	Failures map[string]int `json:"failures"`
	Asked    int            `json:"asked_per_second"`
	Rate     float64        `json:"set_ups_per_second"` // those that succeeded, over the time in which answers came
	Answer   Percentiles    `json:"invite_to_answer_ms"`
	Greeting Percentiles    `json:"invite_to_greeting_ms"`
	CPU      float64        `json:"cpu_ms_per_call"` // with the work that follows the call
	// The events delivered, the analyses asked for, and how long the last of either trailed the last call.
	Webhooks int     `json:"webhooks,omitempty"`
	Analyses int     `json:"analyses,omitempty"`
	Backlog  float64 `json:"backlog_ms,omitempty"`

	GeneratorLoad float64 `json:"generator_load"`
	Pinned        bool    `json:"pinned"`
}

// RunSetUps starts a node, offers it calls at a steady rate whether or not it keeps up, and stops it.
func RunSetUps(ctx context.Context, options SetUpOptions) (report SetUpReport, err error) {
	calls := int(float64(options.Rate) * options.Duration.Seconds())
	if options.Rate < 1 || options.Rate > MaxSetUpRate || calls < 1 || calls > MaxSetUps {
		return report, fmt.Errorf("give a rate from 1 to %d, and a duration that makes from 1 to %d calls", MaxSetUpRate, MaxSetUps)
	}
	agent := launch.Agent()
	agent.Analysis.Enabled = &options.Analysis
	room := launch.Options{Executable: options.Executable, Calls: 3 * options.Rate}
	err = withStand(ctx, room, agent, false, func(s stand) error {
		var hooks receiver
		if options.Webhook {
			server := httptest.NewServer(&hooks)
			defer server.Close()
			if err := s.node.Do(ctx, http.MethodPut, "/v1/webhooks/bench", configs.Webhook{URL: server.URL}, nil); err != nil {
				return err
			}
		}
		idle, err := measure(s.node.PID())
		if err != nil {
			return err
		}
		var question string
		if options.Analysis {
			question = "Are you open on Monday?"
		}
		report = offerCalls(ctx, s.node, options.Rate, calls, question)
		if options.Webhook || options.Analysis {
			report.Backlog = milliseconds(drain(ctx, func() int { return int(hooks.events.Load()) + len(s.providers.Model.StructuredChats()) }))
		}
		used, err := measure(s.node.PID())
		report.CPU, report.Pinned = ratio(milliseconds(used.cpu-idle.cpu), float64(calls)), s.pinned
		report.Webhooks, report.Analyses = int(hooks.events.Load()), len(s.providers.Model.StructuredChats())
		return cmp.Or(ctx.Err(), err)
	})
	return report, err
}

func offerCalls(ctx context.Context, node *launch.Node, rate, calls int, question string) SetUpReport {
	var (
		running           sync.WaitGroup
		mu                sync.Mutex
		answers, greeting []time.Duration
	)
	report := SetUpReport{Calls: calls, Asked: rate, Failures: map[string]int{}}
	started, ownBefore, interval := time.Now(), ownCPU(), time.Second/time.Duration(rate)
	span := interval * time.Duration(calls)
	for i := 0; i < calls && ctx.Err() == nil; i++ {
		due := interval * time.Duration(i)
		pause(ctx, due-time.Since(started))
		running.Go(func() {
			c, answered := setUp(ctx, node, i, question)
			mu.Lock()
			defer mu.Unlock()
			if c.failure != "" {
				report.Failures[c.failure]++
				return
			}
			greeted := answered.Add(c.greeting[0])
			// From when it was due, so that a generator that falls behind cannot flatter the node.
			answers, greeting = append(answers, answered.Sub(started)-due), append(greeting, greeted.Sub(started)-due)
			span = max(span, answered.Sub(started))
		})
	}
	running.Wait()
	report.Rate = ratio(float64(len(answers)), span.Seconds())
	report.Answer, report.Greeting = percentiles(answers, 0), percentiles(greeting, 0)
	report.GeneratorLoad = ratio((ownCPU() - ownBefore).Seconds(), time.Since(started).Seconds())
	return report
}

func setUp(ctx context.Context, node *launch.Node, index int, question string) (c call, answered time.Time) {
	party, dial, err := Phone.open(node, index, G711)
	if err != nil {
		c.failure = err.Error()
		return c, answered
	}
	defer party.Close()
	c.party = party
	c.step(ctx, "no answer", dial)
	answered = time.Now()
	c.awaitSpeech(ctx, "no greeting", answered, &c.greeting)
	if question != "" {
		c.awaitReply(ctx, "no reply", c.say(ctx, question).End)
	}
	c.step(ctx, "hang-up not accepted", party.Hangup)
	return c, answered
}

// A receiver counts webhooks.
type receiver struct{ events atomic.Int64 }

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	r.events.Add(1)
}

// drain waits until a count has stopped rising, and returns how long it rose.
func drain(ctx context.Context, count func() int) (trailed time.Duration) {
	const quiet = 3 * time.Second
	for began, seen := time.Now(), count(); ctx.Err() == nil && time.Since(began) < trailed+quiet; pause(ctx, 50*time.Millisecond) {
		if now := count(); now != seen {
			seen, trailed = now, time.Since(began)
		}
	}
	return trailed
}

// WriteTable prints the report for people.
func (r SetUpReport) WriteTable(w io.Writer) error {
	var t table
	t.row("Set-ups a second", "%.0f, of %d asked for", r.Rate, r.Asked)
	t.row("Calls", "%d", r.Calls)
	t.failures(r.Failures)
	t.row("CPU per call", "%.2f ms", r.CPU)
	if r.Webhooks+r.Analyses > 0 {
		t.row("After the calls", "%d analyses, %d webhooks, the last %.1f s late", r.Analyses, r.Webhooks, r.Backlog/1000)
	}
	t.WriteByte('\n')
	t.timesHeading()
	t.times("INVITE to answer", r.Answer)
	t.times("INVITE to greeting", r.Greeting)
	return t.finish(w, r.Pinned, r.GeneratorLoad)
}
