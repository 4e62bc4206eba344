package smollm

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Limits that end a value which the model would go on with.
const (
	maxStringTokens = 80
	maxDigits       = 12
	maxItems        = 8
	maxDepth        = 8
)

// summaryOpening gets a sentence out of a model that would sum a call up in one word.
const summaryOpening = "The caller"

// The beginnings of JSON numbers.
var (
	integerStart = regexp.MustCompile(`^-?(0|[1-9]\d*)?$`)
	numberStart  = regexp.MustCompile(`^-?((0|[1-9]\d*)(\.\d*)?)?$`)
)

// A jsonWriter has the model write a value that follows a JSON Schema. The writer supplies the
// punctuation and the keys, and the model only what the schema leaves open, so the result parses
// however weak the model is. After an error its methods do nothing.
type jsonWriter struct {
	sequence *sequence
	text     strings.Builder
	pending  string // written, but not yet tokenized: punctuation must merge as it would in training
	err      error
}

func (w *jsonWriter) write(text string) {
	w.text.WriteString(text)
	w.pending += text
}

// next returns the model's choice among the allowed tokens, without writing it.
func (w *jsonWriter) next(ctx context.Context, allowed func(token int, text string) bool) (int, string) {
	if w.err != nil {
		return -1, ""
	}
	w.sequence.write(w.pending)
	w.pending = ""
	var scores []float32
	if scores, w.err = w.sequence.scores(ctx); w.err != nil {
		return -1, ""
	}
	token := w.sequence.best(scores, func(token int, text string) bool { return text != "" && allowed(token, text) })
	if token < 0 {
		return -1, ""
	}
	return token, w.sequence.model.tokenizer.texts[token]
}

// choose has the model spell out options until one is left, and returns its index without
// writing it.
func (w *jsonWriter) choose(ctx context.Context, options ...string) int {
	tokens, pending := len(w.sequence.tokens), w.pending
	defer func() { w.sequence.tokens, w.pending = w.sequence.tokens[:tokens], pending }()
	spelled := ""
	for {
		begins := func(option string) bool { return strings.HasPrefix(option, spelled) }
		first := slices.IndexFunc(options, begins)
		if !slices.ContainsFunc(options[first+1:], begins) {
			return first
		}
		token, text := w.next(ctx, func(_ int, text string) bool {
			return slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, spelled+text) })
		})
		if token < 0 {
			return first
		}
		w.sequence.tokens, spelled = append(w.sequence.tokens, token), spelled+text
	}
}

// value writes a space, as after a colon, and a value.
func (w *jsonWriter) value(ctx context.Context, schema gjson.Result, depth int) {
	if choices := schema.Get("enum").Array(); len(choices) > 0 {
		options := make([]string, len(choices))
		for i, choice := range choices {
			options[i] = " " + choice.Raw + "," // The comma tells 1 from 10.
		}
		w.write(" " + choices[w.choose(ctx, options...)].Raw)
		return
	}
	if first := schema.Get("anyOf.0"); first.Exists() {
		w.value(ctx, first, depth)
		return
	}
	switch kind := typeOf(schema); {
	case kind == "null" || depth > maxDepth:
		w.write(" null")
	case kind == "object":
		w.object(ctx, schema, depth)
	case kind == "array":
		w.array(ctx, schema.Get("items"), depth)
	case kind == "boolean":
		options := []string{" true", " false"}
		w.write(options[w.choose(ctx, options...)])
	case kind == "integer":
		w.number(ctx, integerStart)
	case kind == "number":
		w.number(ctx, numberStart)
	default:
		w.string(ctx, "")
	}
}

// typeOf returns a schema's type, or the first of its types that is not null.
func typeOf(schema gjson.Result) string {
	for _, kind := range schema.Get("type").Array() {
		if kind.Str != "null" {
			return kind.Str
		}
	}
	if schema.Get("properties").Exists() {
		return "object"
	}
	return schema.Get("type").Str
}

func (w *jsonWriter) object(ctx context.Context, schema gjson.Result, depth int) {
	w.write(" {")
	separator := ""
	schema.Get("properties").ForEach(func(key, property gjson.Result) bool {
		w.write(separator + key.Raw + ":")
		if key.Str == "summary" && typeOf(property) == "string" && !property.Get("enum").Exists() {
			w.string(ctx, summaryOpening)
		} else {
			w.value(ctx, property, depth+1)
		}
		separator = ", "
		return w.err == nil
	})
	w.write("}")
}

func (w *jsonWriter) array(ctx context.Context, items gjson.Result, depth int) {
	if w.choose(ctx, " []", ` ["`, " [{", " [\n") == 0 {
		w.write(" []")
		return
	}
	w.write(" [")
	w.value(ctx, items, depth+1)
	for count := 1; count < maxItems && w.choose(ctx, " ]", ",") == 1; count++ {
		w.write(",")
		w.value(ctx, items, depth+1)
	}
	w.write(" ]")
}

func (w *jsonWriter) number(ctx context.Context, start *regexp.Regexp) {
	w.write(" ")
	digits := ""
	for len(digits) < maxDigits {
		complete := json.Valid([]byte(digits))
		token, text := w.next(ctx, func(_ int, text string) bool {
			return start.MatchString(digits+text) || complete && strings.ContainsAny(text[:1], ",}] \n")
		})
		if token < 0 || !start.MatchString(digits+text) {
			break
		}
		digits += text
		w.write(text)
	}
	if !json.Valid([]byte(digits)) {
		w.write("0")
	}
}

func (w *jsonWriter) string(ctx context.Context, opening string) {
	w.write(` "` + opening)
	start := -1
	for range maxStringTokens {
		token, text := w.next(ctx, func(token int, text string) bool {
			if start < 0 {
				start = len(w.sequence.tokens)
			}
			inside, _, _ := strings.Cut(text, `"`)
			return plain(inside) && !repeats(w.sequence.tokens[start:], token)
		})
		if inside, _, closed := strings.Cut(text, `"`); closed || token < 0 {
			w.write(inside)
			break
		}
		w.text.WriteString(text)
		w.sequence.tokens = append(w.sequence.tokens, token)
	}
	w.write(`"`)
}

// plain reports whether text can stand in a JSON string as it is.
func plain(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\\' })
}

// repeats reports whether token would complete a run that tokens already hold. Always taking the
// best token leads a small model into loops, and this breaks them.
func repeats(tokens []int, token int) bool {
	const run = 7
	for end := run; end < len(tokens); end++ {
		if tokens[end] == token && slices.Equal(tokens[end-run:end], tokens[len(tokens)-run:]) {
			return true
		}
	}
	return false
}
