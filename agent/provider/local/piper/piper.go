// Package piper speaks with a Piper voice.
package piper

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"golang.org/x/text/unicode/norm"

	"offhook/agent/provider/local/onnx"
)

// A run ends at the first clause that takes it past enoughPhonemes, about 1.5 s of speech, so
// that a long sentence starts to play before all of it is made.
const enoughPhonemes = 28

// A Voice is a loaded voice. It is safe for concurrent use.
type Voice struct {
	session *onnx.Session
	config  config
}

// config is a voice's .onnx.json.
type config struct {
	Audio struct {
		SampleRate int `json:"sample_rate"`
	} `json:"audio"`
	Espeak struct {
		Voice string `json:"voice"`
	} `json:"espeak"`
	Inference struct {
		Noise      float32 `json:"noise_scale"`
		Length     float32 `json:"length_scale"`
		NoiseWidth float32 `json:"noise_w"`
	} `json:"inference"`
	IDs map[string][]int64 `json:"phoneme_id_map"`
}

// Load makes a voice of the contents of its .onnx and .onnx.json files.
func Load(model, settings []byte) (*Voice, error) {
	v := &Voice{}
	err := json.Unmarshal(settings, &v.config)
	if err != nil {
		return nil, fmt.Errorf("read the voice's configuration: %w", err)
	}
	if v.session, err = onnx.Open(model, []string{"input", "input_lengths", "scales"}, []string{"output"}); err != nil {
		return nil, err
	}
	return v, nil
}

// Close frees the voice.
func (v *Voice) Close() { v.session.Close() }

// Synthesize passes the samples of text to emit, a clause or a few at a time.
func (v *Voice) Synthesize(ctx context.Context, text string, emit func(pcm []int16, rate int) error) error {
	var run []rune
	all := clauses(text)
	for i, clause := range all {
		phonemes, err := clause.phonemes(ctx, v.config.Espeak.Voice)
		if err != nil {
			return err
		}
		run = append(run, []rune(norm.NFD.String(phonemes))...)
		if len(run) == 0 || len(run) < enoughPhonemes && i < len(all)-1 {
			continue
		}
		pcm, err := v.speak(ctx, run)
		if err != nil {
			return err
		}
		if err := emit(pcm, v.config.Audio.SampleRate); err != nil {
			return err
		}
		run = run[:0]
	}
	return nil
}

func (v *Voice) speak(ctx context.Context, phonemes []rune) ([]int16, error) {
	ids, scales := v.config.ids(phonemes), v.config.Inference
	inputs := []onnx.Tensor{
		onnx.Row(ids...),
		{Shape: []int64{1}, Int64s: []int64{int64(len(ids))}},
		onnx.Floats([]float32{scales.Noise, scales.Length, scales.NoiseWidth}, 3),
	}
	outputs := make([]onnx.Tensor, 1)
	if err := v.session.Run(ctx, inputs, outputs); err != nil {
		return nil, err
	}
	pcm := make([]int16, len(outputs[0].Floats))
	for i, sample := range outputs[0].Floats {
		pcm[i] = int16(max(-1, min(sample, 1)) * math.MaxInt16)
	}
	return pcm, nil
}

// ids frames phonemes as the voice was trained: a start, a pad after each symbol, and an end.
func (c config) ids(phonemes []rune) []int64 {
	var ids []int64
	for _, symbol := range append([]rune{'^'}, phonemes...) {
		if known, ok := c.IDs[string(symbol)]; ok {
			ids = append(append(ids, known...), c.IDs["_"]...)
		}
	}
	return append(ids, c.IDs["$"]...)
}
