// Package provider says what an agent needs from a recogniser, a model and a voice. Each
// subpackage adapts one provider's protocol to it. Adapters are shared by all calls and safe for
// concurrent use; the streams that they open belong to one call.
package provider

import (
	"context"
	"encoding/json"
	"time"

	"offhook/internal/audio"
	"offhook/internal/record"
)

// A Recognizer turns speech into text while it is spoken.
type Recognizer interface {
	// Listen opens a stream, which lasts until ctx ends or it is closed.
	Listen(ctx context.Context, format audio.Format, language string) (Recognition, error)
}

// A Recognition is one stream of a caller's audio. One goroutine sends and cues while another
// receives. After any error the stream is dead.
type Recognition interface {
	// Send takes any amount of audio and does not keep it.
	Send(data []byte) error
	// Cue tells what is known about the audio sent so far.
	Cue(cue Cue) error
	Receive() (Transcript, error)
	Close()
}

// A Cue is what the agent knows about the caller's speech.
type Cue uint8

// The cues.
const (
	Speaking    Cue = iota + 1 // speech began at most half a second ago
	Paused                     // speech has stopped: settle the words so far, now
	TurnTaken                  // the words so far have been used, and are not wanted again
	Overlapping                // the speech began over the agent's, and answers no question
)

// A Transcript is the words heard since the last final one.
type Transcript struct {
	Text    string
	State   TranscriptState
	Through time.Duration // how much of the stream's audio it accounts for
	Turn    TurnSignal
	Unsure  bool // the recogniser says that it may well have misheard
}

// A TurnSignal is the provider's own opinion on whether the caller has finished.
type TurnSignal uint8

// The signals.
const (
	TurnUnknown    TurnSignal = iota // it has no opinion, or gives none with this transcript
	TurnLikelyOver                   // a reply is worth preparing
	TurnOver                         // the caller has finished
	TurnGoesOn                       // the caller has more to say, whatever was signalled before
)

// TranscriptState says how far a transcript can be trusted.
type TranscriptState uint8

// The states. A transcript that is not final is replaced by the next one.
const (
	Partial TranscriptState = iota // a guess while the caller speaks
	Settled                        // the best there is, unless the caller goes on
	Final                          // will not be repeated or changed
)

// A Transcriber recognises whole utterances. Utterances makes a Recognizer of one.
type Transcriber interface {
	// Transcribe returns the words in an utterance. No words is not an error.
	Transcribe(ctx context.Context, utterance Utterance) (Reading, error)
}

// An Utterance is speech to transcribe.
type Utterance struct {
	PCM      []int16 // at TranscriberRate
	Language string  // BCP 47
	Overlaps bool    // it had the Overlapping cue, so if it is brief it is likely an interjection
}

// A Reading is what a Transcriber made of an utterance.
type Reading struct {
	Text   string
	Unsure bool // it may well have misheard
}

// A Model writes replies.
type Model interface {
	// Generate streams one reply to emit, on the calling goroutine. It does not retry.
	Generate(ctx context.Context, request Request, emit func(Delta)) (Completion, error)
	// Warm gets a connection ready, unless one is already. A model that this node runs also
	// reads the request ahead. A failure shows when the model is used.
	Warm(ctx context.Context, request Request)
}

// A Request is what a model is asked.
type Request struct {
	Messages []record.Message
	Tools    []record.ToolSpec
	// Schema, if set, is the JSON Schema that the reply's text must follow.
	Schema json.RawMessage
}

// A Delta is a sign of life from a model. It may hold nothing, as while the model reasons.
type Delta struct {
	Text    string
	Calling bool // a tool call is being written, so the text so far is complete
}

// A Completion is what a reply held besides its text.
type Completion struct {
	// ToolCalls have distinct ids, and arguments that are never empty.
	ToolCalls                 []record.ToolCall
	InputTokens, OutputTokens int
}

// A Voice turns text into speech. It is a pointer, by which its cached phrases are found.
type Voice interface {
	// Open readies the voice for one call, until ctx ends. It does not wait for the network.
	Open(ctx context.Context, format audio.Format, language string) Speech
}

// Speech is one call's use of a voice, for one reply at a time.
type Speech interface {
	// Speak writes the audio of each sentence to out as soon as it can, and returns once sentences
	// is closed and all of it is written, or at once when ctx ends. It mends a connection that
	// broke before any of this reply was written. Audio of an earlier reply never reaches out.
	Speak(ctx context.Context, sentences <-chan string, out Output) error
}

// Output receives a reply's audio, in the format that the voice was opened with.
type Output interface {
	// Write takes whole samples and keeps data. It may wait for playback to catch up.
	Write(ctx context.Context, data []byte) error
	// Mark says that the audio written so far covers this many bytes of the sentences, joined
	// by one space. Voices that know call it; the rest is estimated.
	Mark(textBytes int)
}

// UsualPace is the time that a voice takes over one byte of text, until its own is known.
const UsualPace = 65 * time.Millisecond

// A Synthesizer speaks one sentence at a time. Sentences makes a Voice of one.
type Synthesizer interface {
	// Synthesize passes the sentence's samples to emit as they come, all at one rate.
	// emit does not keep them.
	Synthesize(ctx context.Context, text string, emit func(pcm []int16, rate int) error) error
}
