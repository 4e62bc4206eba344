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
	endings          []int // the tokens that close a sentence
	backchannels     phrasebook
	phrases          phrasebook // with the requests too
}

// Load makes a model of the contents of its encoder, its merged decoder and tokenizer.json.
// The backchannels are in lower case, and have only letters.
func Load(encoder, decoder, tokenizer []byte, backchannels []string) (*Model, error) {
	vocabulary, err := parseVocabulary(tokenizer)
	if err != nil {
		return nil, err
	}
	m := &Model{
		vocabulary: vocabulary, endings: vocabulary.endings(),
		backchannels: newPhrasebook(backchannels), phrases: newPhrasebook(backchannels, strings.Fields(requests)),
	}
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

// Transcribe returns the words in 16 kHz samples, if there are any. Speech that overlaps the
// agent's is expected, if it is brief, to be a backchannel or a request. Only of such speech is it ever unsure.
func (m *Model) Transcribe(ctx context.Context, pcm []int16, overlap bool) (text string, unsure bool, err error) {
	// A token here is so short that waiting behind a prompt for each would take seconds in all.
	ctx, release, err := onnx.Hold(ctx)
	if err != nil {
		return "", false, err
	}
	defer release()
	var words []string
	pieces := split(pcm)
	for _, piece := range pieces {
		switch samples := condition(piece); {
		case samples == nil:
			continue
		case overlap && len(pieces) == 1 && len(samples) <= brief:
			text, unsure, err = m.readInterjection(ctx, samples)
		default:
			text, err = m.read(ctx, samples)
		}
		if err != nil {
			return "", false, err
		}
		words = append(words, strings.Fields(text)...)
	}
	return strings.Join(words, " "), unsure, nil
}

func (m *Model) read(ctx context.Context, samples []float32) (string, error) {
	start, err := m.listen(ctx, samples)
	if err != nil {
		return "", err
	}
	tokens, _, err := m.decode(ctx, start, len(samples))
	return m.vocabulary.text(tokens), err
}

// listen returns the reading of samples that has no tokens yet.
func (m *Model) listen(ctx context.Context, samples []float32) (*reading, error) {
	inputs := append(make([]onnx.Tensor, 3), slices.Repeat([]onnx.Tensor{onnx.Floats(nil, 0, heads, 1, headSize)}, 4*layers)...)
	if err := m.encoder.Run(ctx, []onnx.Tensor{onnx.Floats(samples, 1, len(samples))}, inputs[2:3]); err != nil {
		return nil, err
	}
	first, err := m.advance(ctx, branch{from: &reading{inputs: inputs}, token: startToken})
	if err != nil {
		return nil, err
	}
	return first[0], nil
}

// A reading is the decoder's state after some tokens.
type reading struct {
	tokens []int
	score  float64       // their log probability
	next   []float32     // that of each token that may follow
	inputs []onnx.Tensor // with the keys and values so far
}

// A branch is a token that may follow a reading.
type branch struct {
	from  *reading
	token int
	score float64
}

func (r *reading) branch(token int) branch { return branch{r, token, r.score + float64(r.next[token])} }

// advance returns the reading that each branch leads to. They must be of one length. Several cost
// little more than one, since a run's time goes on fetching weights.
func (m *Model) advance(ctx context.Context, branches ...branch) ([]*reading, error) {
	first, count := branches[0].from.next == nil, len(branches)
	inputs := slices.Clone(branches[0].from.inputs) // The encoder's keys and values are shared.
	tokens := make([]int64, count)
	for at, b := range branches {
		tokens[at] = int64(b.token)
	}
	inputs[0], inputs[1] = onnx.Tensor{Shape: []int64{int64(count), 1}, Int64s: tokens}, onnx.Tensor{Shape: []int64{1}, Bools: []bool{!first}}
	for i := range 4 * layers {
		if past := &inputs[3+i]; count > 1 && isDecoders(i) {
			*past = onnx.Floats(nil, count, heads, int(past.Shape[2]), headSize)
			for _, b := range branches {
				past.Floats = append(past.Floats, b.from.inputs[3+i].Floats...)
			}
		}
	}
	outputs := make([]onnx.Tensor, 1+4*layers)
	if err := m.decoder.Run(ctx, inputs, outputs); err != nil {
		return nil, err
	}
	readings := make([]*reading, count)
	for at, b := range branches {
		r := &reading{score: b.score, next: normalise(share(outputs[0], at).Floats), inputs: slices.Clone(b.from.inputs)}
		if !first {
			r.tokens = append(slices.Clip(b.from.tokens), b.token)
		}
		for i, present := range outputs[1:] {
			if first || isDecoders(i) { // The encoder's are made once.
				r.inputs[3+i] = share(present, at)
			}
		}
		readings[at] = r
	}
	return readings, nil
}

// isDecoders reports whether the keys or values at an index are the decoder's own.
func isDecoders(index int) bool { return index%4 < 2 }

// share returns one member of a batch.
func share(batch onnx.Tensor, at int) onnx.Tensor {
	size := len(batch.Floats) / int(batch.Shape[0])
	return onnx.Tensor{Shape: append([]int64{1}, batch.Shape[1:]...), Floats: batch.Floats[at*size:][:size]}
}

// decode takes the best token at each step, and returns the log probability of them all.
// It returns no tokens if they are only a guess.
func (m *Model) decode(ctx context.Context, r *reading, samples int) (tokens []int, score float64, err error) {
	for limit := 4 + samples*tokensPerSecond/rate; ; {
		token := r.best()
		tokens, score = r.tokens, r.score+float64(r.next[token])
		steps, done := len(tokens)+1, token == endToken
		if !done {
			tokens, done = cutLoop(append(slices.Clip(tokens), token))
		}
		if done || steps == limit {
			if score/float64(steps) < minConfidence {
				tokens = nil
			}
			return tokens, score, nil
		}
		longer, err := m.advance(ctx, r.branch(token))
		if err != nil {
			return nil, 0, err
		}
		r = longer[0]
	}
}

func (r *reading) best() int { return max(slices.Index(r.next, slices.Max(r.next)), 0) }

// normalise turns logits into log probabilities, in place.
func normalise(logits []float32) []float32 {
	top := slices.Max(logits)
	var sum float64
	for _, logit := range logits {
		if logit > top-16 { // The rest add nothing.
			sum += math.Exp(float64(logit - top))
		}
	}
	top += float32(math.Log(sum))
	for i := range logits {
		logits[i] -= top
	}
	return logits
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
