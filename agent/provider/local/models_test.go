package local_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"offhook/agent/provider"
	"offhook/agent/provider/local"
	"offhook/internal/record"
)

// recordings is Debian's asterisk-core-sounds-en-wav.
const recordings = "/usr/share/asterisk/sounds/en/"

// engine is shared, so that each model loads once.
var engine = local.New(local.Options{})

var receptionist = provider.Request{
	Messages: []record.Message{
		{Role: record.System, Text: "You are Robin, the receptionist at Maple Dental, 12 Park Road, on the phone. Answer in one short sentence."},
		{Role: record.Assistant, Text: "Hello, this is Robin at Maple Dental. How can I help?"},
	},
	Tools: []record.ToolSpec{
		{Name: "get_opening_hours", Description: `Look up the opening hours. Use it for questions like "When are you open?", ` +
			`"Do you close early on Sunday?" or "What are your hours today?"`},
		{Name: "end_call", Description: "Hang up when the caller says goodbye."},
	},
}

// prepared returns the default model of one kind, loaded.
func prepared[T any](t testing.TB, get func(string) (T, error)) T {
	t.Helper()
	if os.Getenv("OFFHOOK_TEST_MODELS") != "1" {
		t.Skip("set OFFHOOK_TEST_MODELS=1 to download and run the local models")
	}
	model, err := get("")
	if err == nil {
		err = any(model).(local.Preparer).Prepare(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// overPhone returns what sox reads from its input as 16 kHz samples that have been through G.711.
func overPhone(t testing.TB, stdin []int16, input string) []int16 {
	t.Helper()
	raw, _ := binary.Append(nil, binary.LittleEndian, stdin)
	for _, arguments := range []string{"-R " + input + " -r 8000 -t ul -", "-R -t ul -r 8000 -c 1 - -r 16000 -t s16 -"} {
		sox := exec.CommandContext(t.Context(), "sox", strings.Fields(arguments)...)
		sox.Stdin = strings.NewReader(string(raw))
		var err error
		if raw, err = sox.Output(); err != nil {
			t.Fatalf("sox %s: %v", arguments, err)
		}
	}
	pcm := make([]int16, len(raw)/2)
	if _, err := binary.Decode(raw, binary.LittleEndian, pcm); err != nil {
		t.Fatal(err)
	}
	return pcm
}

func transcribe(t testing.TB, pcm []int16) string {
	t.Helper()
	reading, err := prepared(t, engine.Transcriber).Transcribe(t.Context(), provider.Utterance{PCM: pcm, Language: "en-US"})
	if err != nil {
		t.Fatal(err)
	}
	return strings.ToLower(reading.Text)
}

func with(request provider.Request, messages ...record.Message) provider.Request {
	request.Messages = slices.Concat(request.Messages, messages)
	return request
}

func caller(text string) record.Message { return record.Message{Role: record.User, Text: text} }

// A reply is what a model wrote, and how many runs of its network came before the first word.
type reply struct {
	provider.Completion
	text string
	runs int
}

func generate(t testing.TB, request provider.Request) (r reply) {
	t.Helper()
	var err error
	r.Completion, err = prepared(t, engine.Model).Generate(t.Context(), request, func(delta provider.Delta) {
		if r.text += delta.Text; r.text == "" {
			r.runs++
		}
	})
	if err != nil {
		t.Error(err)
	}
	return r
}

func TestRecognisesRecordedSpeech(t *testing.T) {
	prepared(t, engine.Transcriber)
	password := overPhone(t, nil, recordings+"agent-pass.wav")
	if text := transcribe(t, password); !strings.Contains(text, "enter your password followed by the pound key") {
		t.Errorf("heard %q", text)
	}
	long := slices.Concat(password, make([]int16, 30*16000), overPhone(t, nil, recordings+"conf-onlyperson.wav"))
	if text := transcribe(t, long); !strings.Contains(text, "password") || !strings.Contains(text, "only person") {
		t.Errorf("in a long turn, heard %q", text)
	}
}

func TestHearsOneWordOverTheAgent(t *testing.T) {
	transcriber := prepared(t, engine.Transcriber)
	for name, want := range map[string]string{"digits/oh": "oh", "auth-thankyou": "thank you", "vm-no": "no", "digits/day-2": "tuesday"} {
		reading, err := transcriber.Transcribe(t.Context(), provider.Utterance{PCM: overPhone(t, nil, recordings+name+".wav"), Overlaps: true})
		if err != nil || strings.Trim(strings.ToLower(reading.Text), ".,!?") != want {
			t.Errorf("heard %+v in %s: %v", reading, name, err)
		}
	}
}

func TestHearsNoWordsInNoise(t *testing.T) {
	prepared(t, engine.Transcriber)
	random := rand.New(rand.NewPCG(1, 2))
	hiss := make([]int16, 32000)
	for i := range hiss {
		hiss[i] = int16(random.NormFloat64() * 2000)
	}
	silence := make([]int16, 8000)
	for name, pcm := range map[string][]int16{
		"nothing": nil, "silence": silence, "hiss": hiss, "an instant": hiss[:100],
		"a burst": slices.Concat(silence, hiss[:5000], silence),
		"a beep":  slices.Concat(silence, overPhone(t, nil, recordings+"beep.wav"), silence),
	} {
		if text := transcribe(t, pcm); text != "" {
			t.Errorf("heard %q in %s", text, name)
		}
	}
}

func TestVoicesAreUnderstoodOverThePhone(t *testing.T) {
	for _, name := range []string{"", "en_US-john-medium"} {
		voice := prepared(t, func(string) (provider.Synthesizer, error) { return engine.Synthesizer(name) })
		var spoken []int16
		rate := 0
		err := voice.Synthesize(t.Context(), "Thank you very much for calling us today, the office is open every morning.", func(pcm []int16, r int) error {
			spoken, rate = append(spoken, pcm...), r
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		// The voice has noise in it, so no two runs sound alike.
		text := transcribe(t, overPhone(t, spoken, "-t s16 -c 1 -r "+strconv.Itoa(rate)+" -"))
		missed := slices.DeleteFunc(strings.Fields("thank much calling today office open every morning"),
			func(word string) bool { return strings.Contains(text, word) })
		if len(missed) > 2 {
			t.Errorf("voice %q was heard as %q", name, text)
		}
	}
}

func TestLooksUpAndHangsUp(t *testing.T) {
	request := with(receptionist, caller("What are your opening hours?"))
	first := generate(t, request)
	if len(first.ToolCalls) != 1 || first.ToolCalls[0].Name != "get_opening_hours" || first.ToolCalls[0].Arguments != "{}" {
		t.Fatalf("got %+v", first)
	}
	request = with(request, record.Message{Role: record.Assistant, ToolCalls: first.ToolCalls},
		record.Message{Role: record.Tool, Text: `{"hours": "Monday to Friday, 8 am to 7 pm"}`})
	answer := generate(t, request)
	if !strings.Contains(answer.text, "7") || answer.ToolCalls != nil {
		t.Errorf("got %+v", answer)
	}
	last := generate(t, with(request, record.Message{Role: record.Assistant, Text: answer.text}, caller("Thanks, goodbye.")))
	if last.text == "" || len(last.ToolCalls) != 1 || last.ToolCalls[0].Name != "end_call" {
		t.Errorf("got %+v", last)
	}
}

func TestFollowsASchemaAndKeepsTheConversationCached(t *testing.T) {
	chat := provider.Request{Messages: []record.Message{
		{Role: record.System, Text: strings.Repeat("You answer the phone at a school. ", 12)},
		{Role: record.System, Text: "Answer in one short sentence."},
	}}
	prepared(t, engine.Model).Warm(t.Context(), chat)

	analysis := generate(t, provider.Request{
		Messages: []record.Message{caller("My name is Ada, I am 36 and I like tea. Describe me.")},
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":["string","null"]},"age":{"type":"integer"},
			"drink":{"enum":["coffee","tea"]},"adult":{"type":"boolean"},"likes":{"type":"array","items":{"type":"string"}}}}`),
	})
	var person struct {
		Name, Drink string
		Age         int
		Adult       *bool
		Likes       []string
	}
	if err := json.Unmarshal([]byte(analysis.text), &person); err != nil ||
		person.Name != "Ada" || person.Age != 36 || !slices.Contains([]string{"coffee", "tea"}, person.Drink) || person.Adult == nil || person.Likes == nil {
		t.Errorf("got %s (%v)", analysis.text, err)
	}

	if got := generate(t, with(chat, caller("What is the capital of France?"))); !strings.Contains(got.text, "Paris") || got.runs != 1 {
		t.Errorf("got %+v, want Paris after one run", got)
	}
}

func TestConcurrentRepliesStayApart(t *testing.T) {
	prepared(t, engine.Model)
	var calls sync.WaitGroup
	for country, city := range map[string]string{
		"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Spain": "Madrid",
		"Germany": "Berlin", "Egypt": "Cairo", "Russia": "Moscow", "Greece": "Athens",
	} {
		calls.Go(func() {
			got := generate(t, provider.Request{Messages: []record.Message{
				{Role: record.System, Text: "Be brief."}, caller("What is the capital of " + country + "?"),
			}})
			if !strings.Contains(got.text, city) {
				t.Errorf("%s: got %q", country, got.text)
			}
		})
	}
	calls.Wait()
}

func TestStopsWhenCancelledOrOverfilled(t *testing.T) {
	model := prepared(t, engine.Model)
	ctx, cancel := context.WithCancel(t.Context())
	deltas := 0
	_, err := model.Generate(ctx, with(provider.Request{}, caller("Tell me a story.")), func(provider.Delta) { deltas++; cancel() })
	if !errors.Is(err, context.Canceled) || deltas > 2 {
		t.Errorf("got %v after %d deltas", err, deltas)
	}
	_, err = prepared(t, engine.Transcriber).Transcribe(ctx, provider.Utterance{PCM: overPhone(t, nil, recordings+"agent-pass.wav")})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, err = model.Generate(t.Context(), with(provider.Request{}, caller(strings.Repeat("word ", 5000))), func(provider.Delta) {})
	if !errors.Is(err, provider.ErrTooLong) {
		t.Errorf("got %v", err)
	}
}
