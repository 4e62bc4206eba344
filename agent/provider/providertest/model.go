package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/internal/record"
)

const modelTimeLimit = time.Minute

var (
	modelWords = ModelReply{Words: []string{"Certainly,", " we", " open", " at", " nine."}}
	modelTools = []record.ToolSpec{
		{Name: "hours", Description: "Gives one day's opening hours.", Parameters: json.RawMessage(`{"type":"object","properties":{"day":{"type":"string"}},"required":["day"]}`)},
		{Name: "weather", Description: "Gives the weather at the shop.", Parameters: json.RawMessage(`{"type":"object","properties":{}}`)},
	}
	modelPrompt   = record.Message{Role: record.System, Text: "You answer a shop's telephone in one short sentence."}
	modelQuestion = record.Message{Role: record.User, Text: "Say hello to me."}
)

// A modelOpener returns a model. A fake one gives the reply; a live one is asked for its like, and has no fake.
type modelOpener func(*testing.T, ModelReply) (provider.Model, *modelFake)

// Model checks an adapter against a fake of its server and, when asked to, against the live service.
func Model(t *testing.T, server ModelServer) {
	t.Run("fake", func(t *testing.T) {
		modelReplies(t, func(t *testing.T, reply ModelReply) (provider.Model, *modelFake) {
			return server.start(t, modelKey, modelScript{ModelReply: reply})
		})
		modelRefusals(t, server)
		modelBreaks(t, server)
	})
	modelCosts(t, server)
	if server.KeyVariable == "" {
		return
	}
	t.Run("live", func(t *testing.T) {
		key := os.Getenv(server.KeyVariable)
		if os.Getenv("OFFHOOK_TEST_LIVE") != "1" || key == "" {
			t.Skipf("set OFFHOOK_TEST_LIVE=1 and %s", server.KeyVariable)
		}
		defer http.DefaultClient.CloseIdleConnections()
		model := server.New(provider.Settings{BaseURL: server.LiveURL, APIKey: key, Model: server.Model, Client: http.DefaultClient})
		modelReplies(t, func(*testing.T, ModelReply) (provider.Model, *modelFake) { return model, nil })
	})
}

type modelOutcome struct {
	provider.Completion
	text    string
	calling bool
	err     error
}

func askModel(t *testing.T, model provider.Model, request provider.Request) (o modelOutcome) {
	ctx, cancel := context.WithTimeout(t.Context(), modelTimeLimit)
	defer cancel()
	o.Completion, o.err = model.Generate(ctx, request, func(delta provider.Delta) {
		o.text, o.calling = o.text+delta.Text, o.calling || delta.Calling
	})
	return o
}

// modelHistories are the awkward shapes that calls produce.
func modelHistories() map[string][]record.Message {
	said := func(role record.Role, text string) record.Message { return record.Message{Role: role, Text: text} }
	called := func(calls ...record.ToolCall) record.Message {
		return record.Message{Role: record.Assistant, ToolCalls: calls}
	}
	result := func(id, text string) record.Message {
		return record.Message{Role: record.Tool, ToolCallID: id, Text: text}
	}
	greeting := said(record.Assistant, "Good morning.")
	return map[string][]record.Message{
		"a question":        {modelPrompt, modelQuestion},
		"only a prompt":     {modelPrompt, said(record.System, "Greet the caller.")},
		"a greeting first":  {modelPrompt, greeting, modelQuestion},
		"the agent last":    {modelPrompt, modelQuestion, greeting},
		"a reply never run": {modelPrompt, said(record.User, "Good day."), said(record.Assistant, ""), modelQuestion},
		"an earlier call": {
			modelPrompt, greeting, said(record.User, "I am Ada."), said(record.Assistant, "Goodbye."),
			said(record.System, "The messages above are from an earlier call."), greeting, modelQuestion,
		},
		"another model's tool calls": {
			modelPrompt, said(record.User, "When are you open?"),
			called(record.ToolCall{ID: "functions.hours:0", Name: "hours", Arguments: `{"day":"mo`}, record.ToolCall{ID: "b", Name: "weather", Arguments: `[]`}),
			result("functions.hours:0", "The arguments are not JSON."), result("b", ""),
			called(record.ToolCall{ID: "functions.hours:0", Name: "hours", Arguments: `{"day":"monday"}`}), result("functions.hours:0", "Nine to five."),
		},
		"an interrupted tool": {
			modelPrompt, said(record.User, "Is it raining?"),
			called(record.ToolCall{ID: "a", Name: "weather", Arguments: `{}`}), result("a", "Sunny."), modelQuestion,
		},
	}
}

func modelReplies(t *testing.T, open modelOpener) {
	for name, history := range modelHistories() {
		t.Run("answers "+name, func(t *testing.T) {
			model, fake := open(t, modelWords)
			request := provider.Request{Messages: slices.Clone(history), Tools: modelTools}
			model.Warm(t.Context(), request)
			o := askModel(t, model, request)
			if o.err != nil || o.text == "" && len(o.ToolCalls) == 0 || o.InputTokens == 0 || o.OutputTokens == 0 {
				t.Fatalf("%+v", o)
			}
			if !slices.EqualFunc(request.Messages, history, func(a, b record.Message) bool { return a.Role == b.Role && a.Text == b.Text }) {
				t.Error("the request's history was changed")
			}
			if fake == nil {
				return
			}
			if o.text != strings.Join(modelWords.Words, "") || o.calling || o.InputTokens != ModelInputTokens || o.OutputTokens != ModelOutputTokens {
				t.Errorf("%+v", o)
			}
			for _, m := range history {
				if sent := fake.requests()[0]; !strings.Contains(sent, m.Text) {
					t.Errorf("%q is missing from %s", m.Text, sent)
				}
			}
		})
	}
	t.Run("calls tools and takes their results", func(t *testing.T) { modelCallsTools(t, open) })
	t.Run("follows a schema", func(t *testing.T) {
		const schema = `{"type":"object","properties":{"greeting":{"type":["string","null"]}},"required":["greeting"],"additionalProperties":false}`
		model, fake := open(t, ModelReply{Words: []string{`{"greeting":`, `"Hello"}`}})
		o := askModel(t, model, provider.Request{Messages: []record.Message{modelPrompt, modelQuestion}, Schema: json.RawMessage(schema)})
		if o.err != nil || !json.Valid([]byte(o.text)) || !gjson.Get(o.text, "greeting").Exists() || fake != nil && !strings.Contains(fake.requests()[0], schema) {
			t.Errorf("%+v", o)
		}
	})
}

func modelCallsTools(t *testing.T, open modelOpener) {
	model, fake := open(t, ModelReply{Calls: []record.ToolCall{
		{Name: "hours", Arguments: `{"day":"monday"}`}, {Name: "hours", Arguments: `{"day":"friday"}`}, {Name: "weather"},
	}})
	request := provider.Request{Tools: modelTools, Messages: []record.Message{
		modelPrompt, {Role: record.User, Text: "Use your tools, all at once: your hours on monday, your hours on friday, and the weather."},
	}}
	o := askModel(t, model, request)
	if o.err != nil || !o.calling || len(o.ToolCalls) == 0 {
		t.Fatalf("%+v", o)
	}
	request.Messages = append(request.Messages, record.Message{Role: record.Assistant, Text: o.text, ToolCalls: o.ToolCalls})
	got, ids := "", []string{""}
	for _, call := range o.ToolCalls {
		if slices.Contains(ids, call.ID) || !json.Valid([]byte(call.Arguments)) {
			t.Errorf("%+v has no id of its own, or broken arguments", call)
		}
		got, ids = got+call.Name+call.Arguments, append(ids, call.ID)
		request.Messages = append(request.Messages, record.Message{Role: record.Tool, ToolCallID: call.ID, Text: "Fine."})
	}
	if err := askModel(t, model, request).err; err != nil {
		t.Fatal(err)
	}
	if fake != nil && (got != `hours{"day":"monday"}hours{"day":"friday"}weather{}` || !strings.Contains(fake.requests()[1], o.ToolCalls[0].Signature)) {
		t.Errorf("%s, replayed as %s", got, fake.requests()[1])
	}
}

func modelRefusals(t *testing.T, server ModelServer) {
	for name, test := range map[string]struct {
		key    string
		script modelScript
		kind   error
		tries  int
	}{
		"a wrong key":    {"wrong-key", modelScript{message: "api_key"}, provider.ErrRefused, 0},
		"no such model":  {modelKey, modelScript{status: http.StatusNotFound, message: "no such model"}, provider.ErrRefused, 1},
		"a long history": {modelKey, modelScript{status: http.StatusBadRequest, message: server.TooLong}, provider.ErrTooLong, 1},
		"a rate limit":   {modelKey, modelScript{status: http.StatusTooManyRequests, message: "slow down"}, nil, 1},
		"overload":       {modelKey, modelScript{status: server.Busy, message: "Overloaded"}, nil, 1},
	} {
		t.Run("reports "+name, func(t *testing.T) {
			model, fake := server.start(t, test.key, test.script)
			err := askModel(t, model, provider.Request{Messages: []record.Message{modelQuestion}}).err
			if err == nil || !strings.Contains(err.Error(), test.script.message) || strings.Contains(err.Error(), test.key) || len(fake.requests()) != test.tries {
				t.Fatalf("%v after %d requests", err, len(fake.requests()))
			}
			for _, kind := range []error{provider.ErrRefused, provider.ErrTooLong} {
				if errors.Is(err, kind) != errors.Is(test.kind, kind) {
					t.Errorf("%v is not of the kind %v", err, test.kind)
				}
			}
		})
	}
}

func modelBreaks(t *testing.T, server ModelServer) {
	request := provider.Request{Messages: []record.Message{modelQuestion}}
	for name, test := range map[string]struct {
		midway http.HandlerFunc
		says   string
	}{
		"is cut":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "broke off"},
		"ends early": {func(http.ResponseWriter, *http.Request) {}, "broke off"},
		"fails":      {func(w http.ResponseWriter, _ *http.Request) { sendModelEvent(w, server.ErrorEvent("over capacity")) }, "(“over capacity”)"},
	} {
		t.Run("reports a stream that "+name, func(t *testing.T) {
			model, fake := server.start(t, modelKey, modelScript{ModelReply: modelWords, midway: test.midway})
			o := askModel(t, model, request)
			if o.err == nil || !strings.Contains(o.err.Error(), test.says) || errors.Is(o.err, provider.ErrRefused) || o.text != modelWords.Words[0] || len(fake.requests()) != 1 {
				t.Errorf("%+v after %d requests", o, len(fake.requests()))
			}
		})
	}
	t.Run("lets go of a stream that stalls", func(t *testing.T) {
		released, stalled := make(chan struct{}), errors.New("stalled")
		model, _ := server.start(t, modelKey, modelScript{ModelReply: modelWords, midway: func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			close(released)
		}})
		limited, stop := context.WithTimeout(t.Context(), modelTimeLimit)
		defer stop()
		ctx, cancel := context.WithCancelCause(limited)
		defer cancel(nil)
		_, err := model.Generate(ctx, request, func(delta provider.Delta) {
			if delta.Text != "" {
				cancel(stalled)
			}
		})
		if !errors.Is(err, stalled) {
			t.Error(err)
		}
		select {
		case <-released:
		case <-limited.Done():
			t.Error("the request was left open")
		}
	})
	t.Run("passes on an empty reply", func(t *testing.T) {
		model, _ := server.start(t, modelKey, modelScript{})
		if o := askModel(t, model, request); o.err != nil || o.text != "" || len(o.ToolCalls) > 0 {
			t.Errorf("%+v", o)
		}
	})
}
