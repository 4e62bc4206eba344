// Package agent runs the conversation: it listens, takes turns, asks the model, runs its tools
// and speaks. It knows nothing of how a call reached the node.
//
//	caller ─ Line ─▶ listener ─▶ Session (turn.Machine) ─▶ reply ─▶ rounds (model, tools)
//	            ▲                                            │
//	            └──────────────── audio.Track ◀─ speaker ◀───┘
//
// The Session's goroutine owns turn-taking and waits on nothing. Each reply runs on its own, and
// starts only when the one before has finished, so one at a time uses the Conversation.
package agent

import (
	"context"
	"time"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/record"
)

// A Conversation is the call as the agent needs it. It is never used by two goroutines at once.
type Conversation interface {
	// Request returns what the model is asked now, if pending were added to the timeline.
	Request(ctx context.Context, pending ...record.Entry) provider.Request
	// Shorten leaves out some of the history, and reports false if it cannot.
	Shorten() bool
	// Add appends an entry to the timeline.
	Add(entry record.Entry)
	// Reserve appends text that the model may be shown, but that has not been delivered yet.
	Reserve(text string) (slot int)
	// Settle puts what was delivered in a reserved place. An empty text leaves it out.
	Settle(slot int, entry record.Entry)
	// Task returns the work that a tool call asks for.
	Task(call record.ToolCall) Task
}

// A Task is one tool call, ready to run.
type Task struct {
	Run    func(ctx context.Context) Result // on a goroutine of its own
	Filler string                           // said if it is slow
	Exit   *Exit                            // what follows the reply, if the task succeeds
}

// A Result is how a task went.
type Result struct {
	Text    string // for the model
	Failed  bool
	Answers bool   // it did something on the line, so the reply needs no words
	Apply   func() // if set, changes the Conversation; it is called in turn with its other uses
}

// An Exit is why an agent leaves a call: the call's end, a handoff or a transfer.
type Exit struct {
	Reason   record.EndReason
	Detail   string
	Handoff  *configs.HandoffSettings
	Transfer *configs.Transfer
	Summary  string // for whoever takes the call
	// Withdraw, if set, tells the model that the exit it asked for has not happened, and why.
	Withdraw func(why string)
}

// A Lineup is the providers that one agent runs on. A text agent has only a model.
type Lineup struct {
	Recognizer provider.Recognizer
	Model      provider.Model
	Voice      provider.Voice
	// How long the words may take to settle after speech stops, and the model to start a reply.
	RecognizerPatience, ModelPatience time.Duration
}
