package template

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line still wins.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func from(values map[string]string) Lookup {
	return func(name string) (string, bool) { value, ok := values[name]; return value, ok }
}

// awkward draws text that is rich in what templates, URLs, headers and JSON give a meaning to.
var awkward = rapid.Custom(func(t *rapid.T) string {
	marks := strings.Split("{{a}}|{{b}}|{{|}}|{|/|.|..|?|#|&|=|%|%2F|@|:|\\|\"| |+|\r\n|\n|\x00|X-Evil: 1|é|north", "|")
	return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(marks), rapid.SampledFrom(marks), rapid.StringN(0, 3, -1)), 0, 4).Draw(t, "parts"), "")
})

func TestOnePass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := map[string]string{"a": awkward.Draw(t, "a"), "b": awkward.Draw(t, "b")}
		stands := map[string]string{"{{a}}": values["a"], "{{ b }}": values["b"], "{{{a}}}": "{" + values["a"] + "}", "{{c}}": "{{c}}", "{{a b}}": "{{a b}}", "}} é": "}} é"}
		var text, want string
		for _, part := range rapid.SliceOf(rapid.SampledFrom(slices.Sorted(maps.Keys(stands)))).Draw(t, "template") {
			text, want = text+part, want+stands[part]
		}
		if got := Text(text, from(values)); got != want {
			t.Fatalf("%q gave %q, want %q", text, got, want)
		}
	})
}

func TestUnknownNamesAreUntouched(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(awkward).Draw(t, "template"), "")
		if got := Text(text, from(nil)); got != text {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

// onTheWire returns a request as its server reads it.
func onTheWire(t *rapid.T, target string, header http.Header) *http.Request {
	parsed, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	var wire bytes.Buffer
	if err := (&http.Request{Method: http.MethodGet, URL: parsed, Header: header}).Write(&wire); err != nil {
		t.Fatal(err)
	}
	request, err := http.ReadRequest(bufio.NewReader(&wire))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestNoValueChangesAURL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := awkward.Draw(t, "a"), awkward.Draw(t, "b")
		target, err := URL("https://example.com/café/{{a}}/x-{{b}}?q={{b}}&z=1", from(map[string]string{"a": a, "b": b}))
		if unsafe := a == "" || a == "." || a == ".."; unsafe != (err != nil) {
			t.Fatalf("the segment %q gave the error %v", a, err)
		} else if unsafe {
			return
		}
		got := onTheWire(t, target.String(), nil)
		segments := strings.Split(got.URL.EscapedPath(), "/")
		for i := range segments {
			segments[i], _ = url.PathUnescape(segments[i])
		}
		if target.Scheme != "https" || got.Host != "example.com" || !slices.Equal(segments, []string{"", "café", a, "x-" + b}) ||
			!maps.EqualFunc(got.URL.Query(), url.Values{"q": {b}, "z": {"1"}}, slices.Equal) {
			t.Fatalf("got %s", target)
		}
	})
}

func TestAValueInAHostIsOneLabel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := awkward.Draw(t, "a")
		target, err := URL("https://{{a}}.example.com/x", from(map[string]string{"a": a}))
		if err != nil && a == "north" || err == nil && (target.Host != a+".example.com" || target.Path != "/x" || a == "" || strings.ContainsAny(a, ".:@")) {
			t.Fatalf("got %v, %v", target, err)
		}
	})
}

func TestNoValueAddsAHeader(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := awkward.Draw(t, "a")
		value, err := Header("<{{a}}>", from(map[string]string{"a": a}))
		if control := strings.ContainsFunc(a, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }); control != (err != nil) {
			t.Fatalf("%q gave the error %v", a, err)
		} else if control {
			return
		}
		got := onTheWire(t, "http://example.com", http.Header{"X-Site": {value}, "User-Agent": {""}}).Header
		if len(got) != 1 || got.Get("X-Site") != "<"+a+">" {
			t.Fatalf("got %q", got)
		}
	})
}

func TestNoValueChangesADocument(t *testing.T) {
	typed := func(name string) (json.RawMessage, bool) {
		return map[string]json.RawMessage{"args.n": json.RawMessage("1.50")}[name], strings.HasPrefix(name, "args.")
	}
	rapid.Check(t, func(t *rapid.T) {
		a := awkward.Draw(t, "a")
		rendered := JSON(json.RawMessage(`{"gone":"{{args.none}}","texts":["{{a}}","<{{a}}>"],"n":"{{args.n}}"}`), from(map[string]string{"a": a}), typed)
		var members map[string]json.RawMessage
		var texts []string
		if json.Unmarshal(rendered, &members) != nil || json.Unmarshal(members["texts"], &texts) != nil ||
			len(members) != 2 || string(members["n"]) != "1.50" || !slices.Equal(texts, []string{a, "<" + a + ">"}) {
			t.Fatalf("got %s", rendered)
		}
	})
}

func TestURLsThatAValueCouldSteerAreRefused(t *testing.T) {
	for _, text := range []string{"{{base}}/x", "{{scheme}}://example.com", "ftp://example.com", "https://{{host}}/x", "https://example.com{{path}}", "https://example.com:{{port}}/", "https://u:p@example.com", "https:///x"} {
		if CheckURL(text) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	const value = 256 << 10
	if got := len(Text(strings.Repeat("{{a}}", 1000), from(map[string]string{"a": strings.Repeat("x", value)}))); got > maxRendered+value {
		t.Errorf("rendered %d bytes", got)
	}
}

func BenchmarkPrompt(b *testing.B) {
	for _, scale := range []int{1, 10} {
		values, prompt := map[string]string{}, strings.Builder{}
		for i := range 500 * scale {
			values[fmt.Sprintf("v%05d", i)] = "a short value"
			fmt.Fprintf(&prompt, "%s{{v%05d}}", strings.Repeat("Some text ", 19), i)
		}
		b.Run(fmt.Sprintf("%dkB_%d_variables", prompt.Len()/1000, len(values)), func(b *testing.B) {
			b.SetBytes(int64(prompt.Len()))
			for b.Loop() {
				Text(prompt.String(), from(values))
			}
		})
	}
}
