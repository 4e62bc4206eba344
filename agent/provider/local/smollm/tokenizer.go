package smollm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The tokens that frame a message. Those below firstText are all such controls.
const (
	messageStart = 1
	messageEnd   = 2
	firstText    = 17
)

// word is GPT-2's pattern, with digits taken singly. Go has no look-ahead, so words finishes the
// rule for spaces.
var word = regexp.MustCompile(`^(?:'s|'t|'re|'ve|'m|'ll|'d| ?\pL{1,64}|\pN| ?[^\s\pL\pN]{1,64}|\s{1,64})`)

// A tokenizer is byte-level byte-pair encoding. Text never becomes a control token, so a caller
// cannot forge a message.
type tokenizer struct {
	texts []string
	ids   map[string]int
	ranks map[[2]string]int
}

func parseTokenizer(data []byte) (*tokenizer, error) {
	var file struct {
		Model struct {
			Vocab  map[string]int `json:"vocab"`
			Merges []string       `json:"merges"`
		} `json:"model"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("read the tokenizer: %w", err)
	}
	unescape := byteUnescaper()
	t := &tokenizer{texts: make([]string, len(file.Model.Vocab)), ids: map[string]int{}, ranks: map[[2]string]int{}}
	for escaped, id := range file.Model.Vocab {
		if id >= firstText {
			t.texts[id] = unescape.Replace(escaped)
			t.ids[t.texts[id]] = id
		}
	}
	for rank, merge := range file.Model.Merges {
		left, right, _ := strings.Cut(merge, " ")
		t.ranks[[2]string{unescape.Replace(left), unescape.Replace(right)}] = rank
	}
	return t, nil
}

// byteUnescaper undoes the vocabulary's spelling of each byte as a visible character.
func byteUnescaper() *strings.Replacer {
	var pairs []string
	spare := rune(256)
	for b := range 256 {
		visible := rune(b)
		if b == ' ' || !unicode.IsPrint(visible) {
			visible = spare
			spare++
		}
		pairs = append(pairs, string(visible), string([]byte{byte(b)}))
	}
	return strings.NewReplacer(pairs...)
}

func (t *tokenizer) encode(text string) []int {
	var tokens []int
	for _, word := range words(text) {
		for _, piece := range t.merge(word) {
			if id, ok := t.ids[piece]; ok { // The vocabulary lacks a few control bytes.
				tokens = append(tokens, id)
			}
		}
	}
	return tokens
}

func words(text string) []string {
	var all []string
	for text != "" {
		size := len(word.FindString(text))
		next, _ := utf8.DecodeRuneInString(text[size:])
		if size > 1 && size < len(text) && strings.TrimSpace(text[:size]) == "" && !unicode.IsNumber(next) {
			size-- // The last space of a run belongs to the word after it.
		}
		all, text = append(all, text[:size]), text[size:]
	}
	return all
}

// merge joins a word's bytes, always at the best-ranked pair, until no pair is known.
func (t *tokenizer) merge(word string) []string {
	pieces := make([]string, len(word))
	for i := range pieces {
		pieces[i] = word[i : i+1]
	}
	for {
		at, best := -1, len(t.ranks)
		for i := range len(pieces) - 1 {
			if rank, ok := t.ranks[[2]string{pieces[i], pieces[i+1]}]; ok && rank < best {
				at, best = i, rank
			}
		}
		if at < 0 {
			return pieces
		}
		pieces[at] += pieces[at+1]
		pieces = append(pieces[:at+1], pieces[at+2:]...)
	}
}
