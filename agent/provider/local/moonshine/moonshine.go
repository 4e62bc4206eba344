// Package moonshine recognises English speech with a Moonshine model, whose cost, unlike
// Whisper's, follows the length of the utterance.
package moonshine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"offhook/agent/provider/local/onnx"
)

// The shape of moonshine-base, from its config.json.
const (
	layers, heads, headSize = 8, 8, 52
	startToken, endToken    = 1, 2
)

const (
	// tokensPerSecond is more than anyone says. It ends a decoding that would run on.
	tokensPerSecond = 8
	// minConfidence is the mean log probability below which a text is a guess at noise.
	minConfidence = -1.2
)

// A Model is a loaded recogniser. It is safe for concurrent use.
type Model struct {
	encoder, decoder *onnx.Session
	vocabulary       vocabulary
}

// Load makes a model of the contents of its encoder, its merged decoder and tokenizer.json.
func Load(encoder, decoder, tokenizer []byte) (*Model, error) {
	vocabulary, err := parseVocabulary(tokenizer)
	if err != nil {
		return nil, err
	}
	m := &Model{vocabulary: vocabulary}
	if m.encoder, err = onnx.Open(encoder, []string{"input_values"}, []string{"last_hidden_state"}); err != nil {
		return nil, err
	}
	inputs, outputs := []string{"input_ids", "use_cache_branch", "encoder_hidden_states"}, []string{"logits"}
	for layer := range layers {
		for _, kind := range []string{"decoder.key", "decoder.value", "encoder.key", "encoder.value"} {
			inputs = append(inputs, fmt.Sprintf("past_key_values.%d.%s", layer, kind))
			outputs = append(outputs, fmt.Sprintf("present.%d.%s", layer, kind))
		}
	}
	if m.decoder, err = onnx.Open(decoder, inputs, outputs); err != nil {
		m.encoder.Close()
		return nil, err
	}
	return m, nil
}

// Close frees the model.
func (m *Model) Close() {
	m.encoder.Close()
	m.decoder.Close()
}

// Transcribe returns the words in 16 kHz samples, if there are any.
func (m *Model) Transcribe(ctx context.Context, pcm []int16) (string, error) {
	// A token here is so short that waiting behind a prompt for each would take seconds in all.
	ctx, release, err := onnx.Hold(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	var texts []string
	for _, piece := range split(pcm) {
		samples := condition(piece)
		if samples == nil {
			continue
		}
		encoded := make([]onnx.Tensor, 1)
		if err := m.encoder.Run(ctx, []onnx.Tensor{onnx.Floats(samples, 1, len(samples))}, encoded); err != nil {
			return "", err
		}
		tokens, err := m.decode(ctx, encoded[0], 4+len(samples)*tokensPerSecond/rate)
		if err != nil {
			return "", err
		}
		texts = append(texts, strings.Fields(m.vocabulary.text(tokens))...)
	}
	return strings.Join(texts, " "), nil
}

// decode takes the best token at each step, up to limit.
func (m *Model) decode(ctx context.Context, encoded onnx.Tensor, limit int) ([]int, error) {
	inputs := []onnx.Tensor{onnx.Row(startToken), {Shape: []int64{1}, Bools: []bool{false}}, encoded}
	inputs = append(inputs, slices.Repeat([]onnx.Tensor{onnx.Floats(nil, 0, heads, 1, headSize)}, 4*layers)...)
	var tokens []int
	var confidence float64
	steps := 0
	for steps < limit {
		outputs := make([]onnx.Tensor, 1+4*layers)
		if err := m.decoder.Run(ctx, inputs, outputs); err != nil {
			return nil, err
		}
		token, logProbability := best(outputs[0].Floats)
		confidence += logProbability
		steps++
		if token == endToken {
			break
		}
		var looped bool
		if tokens, looped = cutLoop(append(tokens, token)); looped {
			break
		}
		for i, present := range outputs[1:] {
			if steps == 1 || i%4 < 2 { // The encoder's keys and values are made once.
				inputs[3+i] = present
			}
		}
		inputs[0], inputs[1].Bools[0] = onnx.Row(int64(token)), true
	}
	if confidence/float64(steps) < minConfidence {
		return nil, nil
	}
	return tokens, nil
}

func best(logits []float32) (token int, logProbability float64) {
	top := slices.Max(logits)
	var sum float64
	for _, logit := range logits {
		if logit > top-16 { // The rest add nothing.
			sum += math.Exp(float64(logit - top))
		}
	}
	return max(slices.Index(logits, top), 0), -math.Log(sum)
}

// cutLoop finds a phrase at the end of tokens that repeats more than a caller would, as in a
// number with many zeros, and keeps one copy of it.
func cutLoop(tokens []int) ([]int, bool) {
	const minCopies, minTokens = 3, 18
	for period := 1; period*minCopies <= len(tokens); period++ {
		span := max(minCopies, (minTokens+period-1)/period) * period
		if start := len(tokens) - span; start >= 0 && slices.Equal(tokens[start:len(tokens)-period], tokens[start+period:]) {
			return tokens[:start+period], true
		}
	}
	return tokens, false
}
