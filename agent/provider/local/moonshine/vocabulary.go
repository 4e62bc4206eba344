package moonshine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A vocabulary is the bytes of each SentencePiece token. Control tokens have none.
type vocabulary map[int]string

func parseVocabulary(tokenizer []byte) (vocabulary, error) {
	var file struct {
		Model struct {
			Vocab map[string]int `json:"vocab"`
		} `json:"model"`
	}
	if err := json.Unmarshal(tokenizer, &file); err != nil {
		return nil, fmt.Errorf("read the tokenizer: %w", err)
	}
	v := vocabulary{}
	for piece, id := range file.Model.Vocab {
		var single byte
		if _, err := fmt.Sscanf(piece, "<0x%02X>", &single); err == nil {
			v[id] = string([]byte{single})
		} else if id > endToken {
			v[id] = strings.ReplaceAll(piece, "▁", " ")
		}
	}
	return v, nil
}

func (v vocabulary) text(tokens []int) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(v[token])
	}
	return strings.ToValidUTF8(text.String(), "")
}

// endings returns the end token and those of the marks that close a sentence.
func (v vocabulary) endings() []int {
	tokens := []int{endToken}
	for token, piece := range v {
		if piece == "." || piece == "?" || piece == "!" {
			tokens = append(tokens, token)
		}
	}
	slices.Sort(tokens)
	return tokens
}
