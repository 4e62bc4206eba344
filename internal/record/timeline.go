package record

import (
	"slices"
	"time"
)

// An Entry is one thing that was said or done in a call.
type Entry struct {
	Seq         int       `json:"seq" doc:"Its place in the call. Numbers may be skipped."`
	Role        Role      `json:"role" enum:"user,assistant,tool,event"`
	Text        string    `json:"text" doc:"Of a reply, only what was played. Of a tool, what the model was told."`
	At          time.Time `json:"at"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Latency     *Latency  `json:"latency,omitempty"`
	Tool        *ToolUse  `json:"tool,omitempty"`
	Told        bool      `json:"told,omitempty" doc:"An event that the model is shown."`
	Amends      string    `json:"amends,omitempty" doc:"On an event, the id of a tool call. From then on the model is shown this text as its result."`
	Fault       Fault     `json:"-"` // on an event, for telemetry
}

// A Fault is what followed a provider's failure in a call that went on.
type Fault string

// The faults.
const (
	Takeover Fault = "takeover" // a fallback did the work
	Apology  Fault = "apology"  // the agent said its error message
)

// A ToolUse is the tool call that a tool entry answers. Keeping both in one entry means that
// no history can hold one without the other.
type ToolUse struct {
	ToolCall
	Index      int  `json:"index" doc:"Its place among the calls that the model made together."`
	Failed     bool `json:"failed,omitempty"`
	DurationMS int  `json:"duration_ms"`
}

// Latency splits the wait before a reply into consecutive stages, in milliseconds.
type Latency struct {
	Recognition int `json:"recognition_ms" doc:"From the end of the caller's speech until the model was asked."`
	Tools       int `json:"tools_ms,omitempty" doc:"Rounds that only called tools."`
	FirstToken  int `json:"first_token_ms"`
	Sentence    int `json:"first_sentence_ms"`
	Voice       int `json:"voice_ms" doc:"From the first sentence to its first audio."`
	Held        int `json:"held_ms" doc:"Audio was ready, and waited for the turn to be judged over."`
	Total       int `json:"total_ms"`
}

// Messages returns a timeline as a model is shown it: no events but those it is told, nothing empty, neighbours of
// one role joined, and each round's tool calls followed by their results.
func Messages(timeline []Entry) []Message {
	messages := make([]Message, 0, len(timeline))
	caller := -1 // the message that holds the latest round's calls
	for _, e := range timeline {
		last := len(messages) - 1
		if e.Told {
			e.Role, e.Text = User, "[notice] "+e.Text
		}
		switch {
		case e.Amends != "":
			amend(messages, e)
		case e.Tool != nil:
			if last < 0 || messages[last].Role != Tool || e.Tool.Index == 0 {
				if last < 0 || messages[last].Role != Assistant {
					messages = append(messages, Message{Role: Assistant})
				}
				caller = len(messages) - 1
			}
			messages[caller].ToolCalls = append(messages[caller].ToolCalls, e.Tool.ToolCall)
			messages = append(messages, Message{Role: Tool, Text: e.Text, ToolCallID: e.Tool.ID})
		case e.Role == Event || e.Text == "":
		case last >= 0 && messages[last].Role == e.Role:
			messages[last].Text += " " + e.Text
		default:
			messages = append(messages, Message{Role: e.Role, Text: e.Text})
		}
	}
	return messages
}

func amend(messages []Message, e Entry) {
	for i, message := range slices.Backward(messages) {
		if message.ToolCallID == e.Amends {
			messages[i].Text = e.Text
			return
		}
	}
}
