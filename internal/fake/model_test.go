package fake

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

// A completed is a streamed reply, put together.
type completed struct {
	Content   string
	Arguments [2]string // of each tool call
}

// complete streams a request.
func complete(t *testing.T, p *Providers, fields string) (whole completed, err error) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL+"/v1/chat/completions", strings.NewReader(`{"stream":true,`+fields+`}`))
	request.Header.Set("Authorization", "Bearer key")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return whole, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return whole, fmt.Errorf("%s: %s", response.Status, body)
	}
	for event, err := range sse.Read(response.Body, nil) {
		if err != nil {
			return whole, err
		}
		delta := gjson.Get(event.Data, "choices.0.delta")
		whole.Content += delta.Get("content").Str
		for _, call := range delta.Get("tool_calls").Array() {
			whole.Arguments[call.Get("index").Int()] += call.Get("function.arguments").Str
		}
	}
	return whole, nil
}

const (
	question = `"messages":[{"role":"user","content":[{"type":"text","text":"Are you open today?"}]}]`
	format   = `,"response_format":{"type":"json_schema","json_schema":{"schema":{"type":"object","properties":` +
		`{"summary":{"type":"string"},"outcome":{"enum":["success"]},"seats":{"type":["integer","null"]}}}}}`
)

func TestModelReplies(t *testing.T) {
	p := start(t)
	m, err := complete(t, p, question)
	if sentence, _, _ := strings.Cut(m.Content, "."); err != nil || len(strings.Fields(sentence)) != firstSentenceTokens {
		t.Errorf("the default reply is %q, %v", m.Content, err)
	}
	if m, err = complete(t, p, question+format); err != nil || m.Content != `{"outcome":"success","seats":1,"summary":"summary-1"}` {
		t.Errorf("the filled schema is %q, %v", m.Content, err)
	}
	p.Model.SetScript(func(Chat) Reply {
		return Reply{Say: "One  moment.", Calls: []Function{{Name: "hours", Arguments: `{"día":"é"}`}, {Name: "end_call"}}}
	})
	m, err = complete(t, p, question)
	if err != nil || m.Content != "One  moment." || m.Arguments[0] != `{"día":"é"}` || !json.Valid([]byte(m.Arguments[1])) {
		t.Errorf("the scripted reply is %+v, %v", m, err)
	}
	p.Model.SetScript(func(Chat) Reply { return Reply{Empty: true} })
	if m, err = complete(t, p, question); err != nil || m.Content != "" {
		t.Errorf("the empty reply is %q, %v", m.Content, err)
	}
	if chats := p.Model.Chats(); len(chats) != 3 || !chats[0].Answers("open today") || len(p.Model.StructuredChats()) != 1 {
		t.Errorf("recorded %v", chats)
	}
}

func TestModelFaults(t *testing.T) {
	for want, test := range map[string]struct {
		fields string
		reply  Reply
		limits Limits
	}{
		"503":                     {fields: question, reply: Reply{Status: 503}},
		"unexpected EOF":          {fields: question, reply: Reply{Say: "We are", Cut: true}},
		"context_length_exceeded": {fields: question, limits: Limits{ContextWindow: 3}},
		"response_format":         {fields: question + format, limits: Limits{NoResponseFormat: true}},
		"follows no tool call":    {fields: `"messages":[{"role":"tool","tool_call_id":"a"}]`},
		"have no tool message":    {fields: `"messages":[{"role":"assistant","content":null,"tool_calls":[{"id":"a"}]},{"role":"user"}]`},
	} {
		p := start(t)
		p.Model.SetLimits(test.limits)
		p.Model.SetScript(func(Chat) Reply { return test.reply })
		if _, err := complete(t, p, test.fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
