// Package bench loads a node with real SIP or WebRTC calls against fake providers with fixed
// delays, and reports what the callers experienced and what it cost.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/fake"
)

// MaxCalls is the largest load for which there are ports.
const MaxCalls = 3000

// Options describe a load.
type Options struct {
	Executable  string        // the offhook binary
	Kind        Kind          // Phone if empty
	Codec       Codec         // of phone calls; G711 if empty
	Record      bool          // every call is recorded
	ProviderTLS bool          // the node reaches the providers over TLS
	Calls       int           // at once
	Rounds      int           // in each call: three turns, about 14 s
	Ramp        time.Duration // over which the calls start
	Progress    Progress
}

// check also fills in the defaults.
func (o *Options) check() error {
	o.Kind, o.Codec = cmp.Or(o.Kind, Phone), cmp.Or(o.Codec, G711)
	switch {
	case o.Kind != Phone && o.Kind != Secure && o.Kind != Browser:
		return fmt.Errorf("kind is %q; give %s, %s or %s", o.Kind, Phone, Secure, Browser)
	case codecs[o.Codec].name == "":
		return fmt.Errorf("codec is %q; give %s, %s or %s", o.Codec, G711, G722, Opus)
	case o.Kind == Browser && o.Codec == G722:
		return fmt.Errorf("browser calls are in Opus; for %s give the kind %s or %s", G722, Phone, Secure)
	case o.Calls < 1 || o.Calls > MaxCalls:
		return fmt.Errorf("calls is %d; give from 1 to %d", o.Calls, MaxCalls)
	case o.Rounds < 1:
		return fmt.Errorf("rounds is %d; give at least 1", o.Rounds)
	case o.Ramp < 0:
		return fmt.Errorf("ramp is %v; give 0 or more", o.Ramp)
	}
	if o.Kind == Browser {
		o.Codec = Opus
	}
	return nil
}

// shape names the calls, as in "G.722 calls (recorded)".
func (o Options) shape() string {
	name := codecs[o.Codec].name + " calls"
	if o.Kind == Browser {
		name = "browser calls"
	}
	var extras []string
	if o.Kind == Secure {
		extras = append(extras, "TLS and SRTP")
	}
	if o.Record {
		extras = append(extras, "recorded")
	}
	if o.ProviderTLS {
		extras = append(extras, "TLS to providers")
	}
	if len(extras) == 0 {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, strings.Join(extras, ", "))
}

// Run starts a node with default settings, loads it and stops it. Calls that fail are counted in
// the report and are not an error. A Secure load is followed by the same load of plain calls.
func Run(ctx context.Context, options Options) (Report, error) {
	if err := options.check(); err != nil {
		return Report{}, err
	}
	report, err := runOnce(ctx, options)
	if err == nil && options.Kind == Secure {
		options.Kind = Phone
		var plain Report
		plain, err = runOnce(ctx, options)
		report.Plain = &plain
	}
	return report, err
}

func runOnce(ctx context.Context, options Options) (report Report, err error) {
	agent := namingAgent()
	agent.Recording = options.Record
	room := launch.Options{Executable: options.Executable, Calls: options.Calls, TLS: options.Kind == Secure}
	err = withStand(ctx, room, agent, options.ProviderTLS, func(s stand) error {
		measured, err := load(ctx, options, s.node)
		if err != nil {
			return err
		}
		measured.compareWith(s.providers.Model.Chats())
		report = measured.report()
		report.Kind, report.Shape, report.Pinned, report.Ready = options.Kind, options.shape(), s.pinned, milliseconds(s.node.ReadyAfter)
		report.Analysed = awaitAnalyses(ctx, s.providers.Model, report.Calls-report.Refused)
		return nil
	})
	return report, err
}

// awaitAnalyses gives the last calls a moment to be stored and analysed, and returns how many were in all.
func awaitAnalyses(ctx context.Context, model *fake.Model, calls int) int {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	for len(model.StructuredChats()) < calls && ctx.Err() == nil {
		pause(ctx, 100*time.Millisecond)
	}
	return len(model.StructuredChats())
}
