package openai

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"offhook/agent/provider"
	"offhook/internal/record"
)

// historyOf spells a history by initials. C is an assistant message that calls a tool.
func historyOf(initials string) (history []record.Message) {
	roles := map[rune]record.Role{'s': record.System, 'u': record.User, 'a': record.Assistant, 'C': record.Assistant, 't': record.Tool}
	for i, initial := range initials {
		m := record.Message{Role: roles[initial], Text: "<" + string(rune('0'+i)) + ">"}
		if initial == 'C' {
			m.ToolCalls = []record.ToolCall{{ID: "c", Name: "hours"}}
		}
		history = append(history, m)
	}
	return history
}

func TestFold(t *testing.T) {
	for given, want := range map[string]string{
		"s": "su", "sss": "su", "su": "su", "u": "u", "sau": "suau", "sua": "suau", "sauassau": "suauauau",
		"suCttsau": "suCttauau", "suaCt": "suCt", "suCtu": "suCtau", "sCt": "suCt", "susu": "su",
	} {
		var got, texts string
		for _, m := range fold(historyOf(given)) {
			if texts += m.Text; len(m.ToolCalls) > 0 {
				m.Role = "C"
			}
			got += string(m.Role[:1])
		}
		if got != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
		kept := strings.Join(regexp.MustCompile(`<\d>`).FindAllString(texts, -1), "")
		if kept != "<0><1><2><3><4><5><6><7>"[:3*len(given)] {
			t.Errorf("%s lost or moved a text: %s", given, texts)
		}
	}
}

func TestHistoryIsFoldedOnlyOnceAServerRefusesIt(t *testing.T) {
	const plain, folded = "sausu", "suau"
	for refusal, want := range map[string]string{
		"": "sausu sausu",
		"System message must be at the beginning.":                              "sausu suau suau",
		"Conversation roles must alternate user/assistant/user/assistant/...":   "sausu suau suau",
		"Unexpected role 'system' after role 'user'":                            "sausu suau suau",
		"No user query found in messages.":                                      "sausu suau suau",
		"* GenerateContentRequest.contents: contents is not specified":          "sausu suau suau",
		"Invalid schema for function 'hours': 'objet' is not valid in a schema": "sausu sausu",
	} {
		seen := make(chan string, 4)
		model := NewModel(serve(t, func(w http.ResponseWriter, r *http.Request) {
			var request chatRequest
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
				t.Error(err)
			}
			roles := ""
			for _, m := range request.Messages {
				roles += string(m.Role[:1])
			}
			if seen <- roles; refusal != "" && roles != folded {
				status(http.StatusInternalServerError, `{"error":{"message":"`+refusal+`"}}`)(w, r)
				return
			}
			stream(delta(`"content":"Hi"`), "[DONE]")(w, r)
		}))
		for range 2 {
			text, _, err := generate(t, model, provider.Request{Messages: historyOf(plain)})
			if strings.HasSuffix(want, folded) && (err != nil || text != "Hi") {
				t.Errorf("after %q: %q, %v", refusal, text, err)
			}
		}
		var got []string
		for len(seen) > 0 {
			got = append(got, <-seen)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("after %q the server got %q, want %s", refusal, got, want)
		}
	}
}

func TestKnownHostsAreFoldedForAtOnce(t *testing.T) {
	for base, want := range map[string]bool{"https://generativelanguage.googleapis.com/v1beta/openai": true, "": false, "http://127.0.0.1:8000/v1": false} {
		if NewModel(provider.Settings{BaseURL: base}).strict.Load() != want {
			t.Errorf("%q: want %v", base, want)
		}
	}
}

func TestEveryWayOfSayingTooLong(t *testing.T) {
	for _, test := range []struct {
		code int
		body string
		want bool
	}{
		{413, `<html>nginx</html>`, true},
		{400, `{"error":{"message":"Invalid 'messages': array too long.","code":"array_above_max_length"}}`, true},
		{429, `{"error":{"message":"Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000."}}`, true},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`, true},
		{400, `{"message":"The decoder prompt (length 5000) is longer than the maximum model length of 4096."}`, true},
		{400, `{"message":"max_tokens must be at least 1, got -904."}`, true},
		{400, `{"error":{"message":"try increasing it","type":"exceed_context_size_error"}}`, true},
		{500, `{"error":{"message":"Context size has been exceeded."}}`, true},
		{400, `[{"error":{"message":"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."}}]`, true},
		{400, `{"error":{"message":"Please reduce the length of the messages or completion."}}`, true},
		{400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, true},
		{429, `{"error":{"message":"Rate limit reached for this context window tier."}}`, false},
		{400, `{"error":{"message":"Invalid 'tools[0].function.name': string too long."}}`, false},
	} {
		_, _, err := generate(t, NewModel(serve(t, status(test.code, test.body))), provider.Request{})
		if err == nil || errors.Is(err, provider.ErrTooLong) != test.want {
			t.Errorf("%d %s: %v", test.code, test.body, err)
		}
	}
}
