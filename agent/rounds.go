package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/safely"
)

const (
	maxRoundText = 32 << 10
	// A request that fails sooner than this, with nothing said, is made once more.
	retryWithin = 2 * time.Second
	fillerAfter = 700 * time.Millisecond
)

var (
	errStalled = errors.New("it stopped answering")
	errEmpty   = errors.New("its reply was empty")
	errRunaway = errors.New("its reply is too long")
	errCircles = fmt.Errorf("it called tools for more than the limit of %d rounds in one turn", configs.MaxToolRounds)
)

// An outlet is where a reply's words go: to a voice, or to a text client.
type outlet interface {
	// begin starts one request's text, and write adds to it.
	begin()
	write(delta provider.Delta)
	// end completes that text. It first waits until the reply is not speculative, and reports
	// false if it was dropped.
	end(ctx context.Context) bool
	// proceed waits while the caller may be interrupting, and reports whether the reply goes on.
	proceed(ctx context.Context) bool
	// fill says something while tools run, unless the reply is being heard anyway.
	fill(text string)
	// working says that tools, which have this filler, run until done is called.
	working(filler string) (done func())
}

// rounds is the model-and-tools loop of one reply, for voice and text alike.
type rounds struct {
	model        provider.Model
	patience     time.Duration
	conversation Conversation
	out          outlet
	log          *slog.Logger

	said     bool
	answered bool // by a tool
}

// run answers a request, and goes on until the model calls no more tools.
func (r *rounds) run(ctx context.Context, request provider.Request) (exit *Exit, err error) {
	for round := 0; ; round++ {
		calls, err := r.ask(ctx, request)
		switch {
		case exit != nil:
			return exit, nil // that was the goodbye, or as much of one as there will be
		case err != nil:
			return nil, fmt.Errorf("the model failed: %w", err)
		case len(calls) == 0:
			return nil, nil
		case round == configs.MaxToolRounds:
			return nil, fmt.Errorf("the model failed: %w", errCircles)
		case !r.out.proceed(ctx):
			return nil, ctx.Err()
		}
		if exit = r.runTools(ctx, calls); exit != nil && (r.said || exit.Handoff != nil) {
			return exit, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		request = r.conversation.Request(ctx)
	}
}

// ask makes one round's request, and makes it again for as long as that can help.
func (r *rounds) ask(ctx context.Context, request provider.Request) ([]record.ToolCall, error) {
	for retried := false; ; request = r.conversation.Request(ctx) {
		began := time.Now()
		r.out.begin()
		calls, wrote, err := r.generate(ctx, request)
		quick := time.Since(began) < retryWithin
		if !r.out.end(ctx) {
			return nil, context.Canceled
		}
		if r.said = r.said || wrote; err == nil && !r.said && !r.answered && len(calls) == 0 {
			err = errEmpty
		}
		switch {
		case err == nil || wrote || ctx.Err() != nil:
			return calls, err
		case errors.Is(err, provider.ErrTooLong) && r.conversation.Shorten():
		case retried || !quick || errors.Is(err, provider.ErrRefused):
			return nil, err
		default:
			retried = true
		}
	}
}

func (r *rounds) generate(ctx context.Context, request provider.Request) (calls []record.ToolCall, wrote bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(r.patience, func() { cancel(errStalled) })
	defer stall.Stop()
	size := 0
	completion, err := r.model.Generate(ctx, request, func(delta provider.Delta) {
		stall.Stop() // the outlet may be slow, which is not the model's fault
		wrote = wrote || slices.ContainsFunc([]byte(delta.Text), func(b byte) bool { return b > ' ' })
		if size += len(delta.Text); size > maxRoundText {
			cancel(errRunaway)
			return
		}
		r.out.write(delta)
		stall.Reset(r.patience)
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return completion.ToolCalls, wrote, err
}

// runTools runs a round's calls side by side. They finish, and their results are kept, whatever
// happens to the reply.
func (r *rounds) runTools(ctx context.Context, calls []record.ToolCall) (exit *Exit) {
	var running sync.WaitGroup
	began, filler := time.Now(), ""
	tasks, results, took := make([]Task, len(calls)), make([]Result, len(calls)), make([]time.Duration, len(calls))
	for i, call := range calls {
		if i >= configs.MaxToolCalls {
			results[i] = Result{Text: fmt.Sprintf("Not run: the limit is %d tool calls at once.", configs.MaxToolCalls), Failed: true}
			continue
		}
		if tasks[i] = r.conversation.Task(call); filler == "" {
			filler = tasks[i].Filler
		}
		running.Go(func() {
			err := safely.Run(r.log, func() error { results[i] = tasks[i].Run(context.WithoutCancel(ctx)); return nil })
			if took[i] = time.Since(began); err != nil {
				results[i] = Result{Text: "The tool failed, and its outcome is unknown.", Failed: true}
			}
		})
	}
	r.await(ctx, &running, filler)

	failed := slices.ContainsFunc(results, func(result Result) bool { return result.Failed })
	for i, result := range results {
		switch {
		case tasks[i].Exit == nil || result.Failed:
		case failed || exit != nil:
			result = Result{Text: "Not done, because of another tool called with it. Deal with that one's result first.", Failed: true}
		default:
			exit = tasks[i].Exit
		}
		r.answered = r.answered || result.Answers
		if result.Apply != nil {
			result.Apply()
		}
		r.conversation.Add(record.Entry{Role: record.Tool, Text: result.Text, At: began, Tool: &record.ToolUse{
			ToolCall: calls[i], Index: i, Failed: result.Failed, DurationMS: int(took[i].Milliseconds()),
		}})
	}
	return exit
}

func (r *rounds) await(ctx context.Context, running *sync.WaitGroup, filler string) {
	defer r.out.working(filler)()
	defer running.Wait()
	if filler == "" {
		return
	}
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	select {
	case <-time.After(fillerAfter):
		r.out.fill(filler)
	case <-done:
	case <-ctx.Done():
	}
}
