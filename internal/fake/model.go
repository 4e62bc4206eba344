package fake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

// The default reply never repeats, so that no cache can serve its first sentence.
const (
	defaultReply        = "Your request has the number %d. What else can I do for you?"
	firstSentenceTokens = 6
)

// A Reply is what the model does about one request. The zero Reply is the default one: two
// sentences, or an instance of the request's JSON schema.
type Reply struct {
	Say    string
	Calls  []Function    // tool calls, all at once, after the text
	Empty  bool          // finish with neither text nor calls
	Status int           // an HTTP error in place of a reply
	Stall  time.Duration // extra time before the first token
	Cut    bool          // drop the connection in place of finishing
}

// A Script chooses the reply to a request. It is called concurrently.
type Script func(Chat) Reply

// Limits make the model as strict as some real ones.
type Limits struct {
	ContextWindow    int  // tokens, of four characters each; 0 is no limit
	NoResponseFormat bool // refuse a request that has a response_format
}

// A Model speaks OpenAI's chat completions.
type Model struct {
	delays Delays

	mu                sync.Mutex
	script            Script
	limits            Limits
	chats, structured []Chat
}

// SetScript replaces the default replies.
func (m *Model) SetScript(script Script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

// SetLimits applies to the next request.
func (m *Model) SetLimits(limits Limits) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limits = limits
}

// Chats returns the requests so far that had no response format, refused ones included.
func (m *Model) Chats() []Chat {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.chats)
}

// StructuredChats returns the requests so far that had a response format.
func (m *Model) StructuredChats() []Chat {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.structured)
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	var chat Chat
	if err := json.NewDecoder(r.Body).Decode(&chat); err != nil {
		refuse(w, http.StatusBadRequest, apiError{Message: err.Error()})
		return
	}
	m.mu.Lock()
	log := &m.chats
	if chat.ResponseFormat != nil {
		log = &m.structured
	}
	*log = append(*log, chat)
	serial, script, limits := len(*log), m.script, m.limits
	m.mu.Unlock()

	if problem := limits.check(chat); problem != nil {
		refuse(w, http.StatusBadRequest, *problem)
		return
	}
	var reply Reply
	if script != nil {
		reply = script(chat)
	}
	if reply.Status != 0 {
		refuse(w, reply.Status, apiError{Message: "scripted failure"})
		return
	}
	if !sleepUntil(r.Context(), arrived.Add(m.delays.FirstToken+reply.Stall)) {
		return
	}
	answer := newAnswer(reply.message(chat, serial), serial, reply.Cut)
	if chat.Stream {
		answer.stream(r.Context(), w, m.delays.NextToken)
	} else {
		answer.whole(w)
	}
}

func (l Limits) check(chat Chat) *apiError {
	if err := chat.checkPairs(); err != nil {
		return &apiError{Message: err.Error(), Param: "messages"}
	}
	if l.NoResponseFormat && chat.ResponseFormat != nil {
		return &apiError{Message: "'response_format' is not supported with this model.", Param: "response_format"}
	}
	if l.ContextWindow > 0 && chat.tokens() > l.ContextWindow {
		return &apiError{
			Message: fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", l.ContextWindow, chat.tokens()),
			Param:   "messages", Code: "context_length_exceeded",
		}
	}
	return nil
}

func (r Reply) message(chat Chat, serial int) Message {
	message := Message{Role: "assistant", Content: Text(r.Say)}
	for i, call := range r.Calls {
		call.Arguments = cmp.Or(call.Arguments, "{}")
		message.ToolCalls = append(message.ToolCalls, ToolCall{i, fmt.Sprintf("call_%d_%d", serial, i), "function", call})
	}
	switch {
	case r.Empty, r.Say != "", len(r.Calls) > 0:
	case chat.ResponseFormat != nil:
		message.Content = Text(chat.ResponseFormat.JSONSchema.Schema.instance("value", serial))
	default:
		message.Content = Text(fmt.Sprintf(defaultReply, serial))
	}
	return message
}

type apiError struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Param   string `json:"param,omitempty"`
	Code    string `json:"code,omitempty"`
}

func refuse(w http.ResponseWriter, status int, problem apiError) {
	problem.Type = "invalid_request_error"
	if status >= http.StatusInternalServerError {
		problem.Type = "server_error"
	}
	respond(w, status, map[string]apiError{"error": problem})
}
