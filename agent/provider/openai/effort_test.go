package openai

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
)

func TestTheLeastEffortIsFoundOnce(t *testing.T) {
	for name, test := range map[string]struct{ accepted, want string }{
		"gpt-5.4-mini":     {"-", "- -"},
		"gpt-4o":           {"-", "- -"},
		"gpt-5-mini":       {"minimal", "minimal minimal"},
		"o4-mini":          {"low", "low low"},
		"gpt-6-astra":      {"low", "none low low"},
		"gemini-2.5-flash": {"none", "none none"},
		"gpt-5-chat":       {"-", "minimal low - -"},
		"gpt-6.1-sol":      {"", "none low - none low -"}, // a refusal of them all teaches nothing
	} {
		levels := make(chan string, 8)
		settings := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			level := gjson.GetBytes(body, "reasoning_effort").Str
			if level == "" {
				level = "-"
			}
			if levels <- level; level != test.accepted {
				status(400, `{"error":{"message":"Unsupported value.","param":"reasoning_effort"}}`)(w, r)
				return
			}
			stream("[DONE]")(w, r)
		})
		settings.Model = name
		model := NewModel(settings)
		for range 2 {
			if _, _, err := generate(t, model, provider.Request{}); errors.Is(err, provider.ErrRefused) != (test.accepted == "") {
				t.Errorf("%s: %v", name, err)
			}
		}
		var got []string
		for len(levels) > 0 {
			got = append(got, <-levels)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s was asked for %v, want %s", name, got, test.want)
		}
	}
}
