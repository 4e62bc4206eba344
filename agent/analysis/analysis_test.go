package analysis

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/record"
)

type modelFunc func(provider.Request) (string, error)

func (modelFunc) Warm(context.Context, provider.Request) {}

func (f modelFunc) Generate(_ context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	text, err := f(request)
	emit(provider.Delta{Text: text})
	return provider.Completion{}, err
}

const plainAnswer = `{"summary":"Booked.","outcome":"success"}`

var longCall = slices.Concat([]record.Entry{{Role: record.User, Text: "first"}},
	slices.Repeat([]record.Entry{{Role: record.Assistant, Text: "and so on and so forth"}}, 5000), []record.Entry{{Role: record.User, Text: "last"}})

func newConfig() *configs.AgentConfig {
	return &configs.AgentConfig{Analysis: configs.AnalysisSettings{
		Summary: new(true), Outcome: &configs.Outcome{Prompt: "A table was booked."},
		Fields: []configs.AnalysisField{{Name: "guests", Type: "integer"}, {Name: "name", Type: "string"}, {Name: "vip", Type: "boolean"}},
	}}
}

func TestAnswersAreRead(t *testing.T) {
	const filled, empty = `success {"guests":4,"name":"Ada","vip":true}`, `unknown {"guests":null,"name":null,"vip":null}`
	for answer, want := range map[string]string{
		`{"summary":"S","outcome":"success","fields":{"guests":4,"name":"Ada","vip":true,"more":1}}`:                                                   filled,
		"Here is {the object}:\n```json\n" + `{"summary":"S","outcome":" Success","fields":{"guests":"4","name":"Ada","vip":"True"}}` + "\n``` Enjoy.": filled,
		`{"summary":"S","outcome":"success","guests":4,"name":"Ada","vip":true}`:                                                                       filled,
		`{"summary":"S","outcome":"great","fields":{"guests":4.5,"name":["Ada"],"vip":"perhaps"}}`:                                                     empty,
		`{"summary":"S"}`: empty, `{"outcome":"success"}`: "", `{"summary":"cut of`: "", "I cannot.": "", "": "",
	} {
		result, err := Run(t.Context(), modelFunc(func(provider.Request) (string, error) { return answer, nil }), newConfig(), longCall[:1])
		fields, _ := json.Marshal(result.Fields)
		switch {
		case want == "" && !errors.Is(err, errUnreadable), want != "" && (result.Summary != "S" || result.Outcome+" "+string(fields) != want):
			t.Errorf("%s: %s %s, %v", answer, result.Outcome, fields, err)
		}
	}
}

func TestModelWithoutSchemasIsToldTheSameInWords(t *testing.T) {
	var requests []provider.Request
	result, err := Run(t.Context(), modelFunc(func(request provider.Request) (string, error) {
		if requests = append(requests, request); request.Schema != nil {
			return "", provider.ErrRefused
		}
		return plainAnswer, nil
	}), newConfig(), longCall[:1])
	if err != nil || result.Summary != "Booked." || len(requests) != 2 {
		t.Fatalf("%+v, %v after %d requests", result, err, len(requests))
	}
	schema, words := string(requests[0].Schema), requests[1].Messages[0].Text
	if !strings.Contains(schema, `"required":["guests","name","vip"]`) || strings.Count(schema, `"additionalProperties":false`) != 2 ||
		!strings.Contains(words, `"guests" (integer)`) || !strings.Contains(words, "A table was booked.") {
		t.Errorf("%s\n%s", schema, words)
	}
}

func TestLongCallIsCutToFit(t *testing.T) {
	const window = 1000
	for _, stated := range []int{0, window} {
		config, refusals, transcript := newConfig(), 0, ""
		config.LLM = &configs.Engines{Engine: configs.Engine{ContextWindow: stated}}
		_, err := Run(t.Context(), modelFunc(func(request provider.Request) (string, error) {
			if transcript = request.Messages[1].Text; len(transcript) > 3*window {
				refusals++
				return "", provider.ErrTooLong
			}
			return plainAnswer, nil
		}), config, longCall)
		if err != nil || !strings.Contains(transcript, "first") || !strings.Contains(transcript, "last") || (refusals == 0) != (stated > 0) {
			t.Errorf("window %d: %v after %d refusals: %s", stated, err, refusals, transcript)
		}
	}
}

func TestOnlyRefusalsAreHopeless(t *testing.T) {
	for failure, want := range map[error]bool{provider.ErrRefused: true, provider.ErrTooLong: true, io.ErrUnexpectedEOF: false} {
		_, err := Run(t.Context(), modelFunc(func(provider.Request) (string, error) { return "", failure }), newConfig(), longCall)
		if !errors.Is(err, failure) || errors.Is(err, ErrHopeless) != want {
			t.Errorf("%v became %v", failure, err)
		}
	}
}
