package smollm

import (
	"errors"
	"fmt"
	"math"

	"offhook/agent/provider/local/onnx"
)

const embeddings = "model.embed_tokens.weight"

// shape is the part of a Llama model's config.json that its graph depends on.
type shape struct {
	Width     int     `json:"hidden_size"`
	Layers    int     `json:"num_hidden_layers"`
	Heads     int     `json:"num_attention_heads"`
	KVHeads   int     `json:"num_key_value_heads"`
	Epsilon   float32 `json:"rms_norm_eps"`
	RopeTheta float64 `json:"rope_theta"`
}

func (s shape) headSize() int { return s.Width / s.Heads }

// A builder writes a Llama network as an ONNX graph with 8-bit weights.
//
// The inputs are the new tokens' embeddings, the last one's position, the length of the sequence
// with them, and each layer's keys and values. The outputs are the scores of the next token, and
// the keys and values again, which the runtime extends in place.
type builder struct {
	shape
	graph           onnx.Graph
	weights         *weights
	inputs, outputs []string
	scratch         []float32
	err             error
}

func (b *builder) build() error {
	g := &b.graph
	x := b.input("embeddings", onnx.Float)
	cos, sin := b.rotations()
	positions := []string{b.input("last", onnx.Int32), b.input("length", onnx.Int32), cos, sin}
	for layer := range b.Layers {
		name := fmt.Sprintf("model.layers.%d.", layer)
		x = g.Op("", "Add", []string{x, b.attention(b.norm(x, name+"input_layernorm"), name+"self_attn.", positions)})
		x = g.Op("", "Add", []string{x, b.feedForward(b.norm(x, name+"post_attention_layernorm"), name+"mlp.")})
	}
	last := g.Op("", "Gather", []string{x, g.Constant(onnx.Int64, []int64{-1}, 1)}, onnx.IntAttribute("axis", 1))
	scores := b.project(b.norm(last, "model.norm"), embeddings) // The output layer is tied to the embeddings.
	b.outputs = append([]string{scores}, b.outputs...)
	for _, output := range b.outputs {
		g.Output(output)
	}
	return b.err
}

func (b *builder) input(name string, element onnx.Type) string {
	b.inputs = append(b.inputs, name)
	return b.graph.Input(name, element)
}

func (b *builder) attention(x, name string, positions []string) string {
	packed := b.project(x, name+"q_proj.weight", name+"k_proj.weight", name+"v_proj.weight")
	inputs := append([]string{packed, "", "", b.input(name+"keys", onnx.Float), b.input(name+"values", onnx.Float)}, positions...)
	results := b.graph.Node(onnx.Contrib, "GroupQueryAttention", inputs, 3,
		onnx.IntAttribute("num_heads", b.Heads), onnx.IntAttribute("kv_num_heads", b.KVHeads), onnx.IntAttribute("do_rotary", 1))
	b.outputs = append(b.outputs, results[1:]...)
	return b.project(results[0], name+"o_proj.weight")
}

func (b *builder) feedForward(x, name string) string {
	// QuickGelu is x * sigmoid(alpha * x), which at 1 is SiLU.
	gate := b.graph.Op(onnx.Contrib, "QuickGelu", []string{b.project(x, name+"gate_proj.weight")}, onnx.FloatAttribute("alpha", 1))
	return b.project(b.graph.Op("", "Mul", []string{gate, b.project(x, name+"up_proj.weight")}), name+"down_proj.weight")
}

func (b *builder) norm(x, name string) string {
	gains := b.read(name + ".weight")
	return b.graph.Op("", "SimplifiedLayerNormalization", []string{x, b.graph.Constant(onnx.Float, gains, len(gains))},
		onnx.IntAttribute("axis", -1), onnx.FloatAttribute("epsilon", b.Epsilon))
}

// project multiplies x by the named matrices, stacked.
func (b *builder) project(x string, names ...string) string {
	const int8Arithmetic = 4
	levels, scales := quantize(b.read(names...))
	if b.err != nil {
		return x
	}
	columns := b.weights.tensors[names[0]].Shape[1]
	rows := len(levels) / columns
	inputs := []string{
		x,
		b.graph.Constant(onnx.Uint8, levels, rows, columns/blockSize, blockSize),
		b.graph.Constant(onnx.Float, scales, len(scales)),
	}
	return b.graph.Op(onnx.Contrib, "MatMulNBits", inputs,
		onnx.IntAttribute("K", columns), onnx.IntAttribute("N", rows), onnx.IntAttribute("bits", 8),
		onnx.IntAttribute("block_size", blockSize), onnx.IntAttribute("accuracy_level", int8Arithmetic))
}

// read returns the named tensors end to end, in memory that the next read reuses.
func (b *builder) read(names ...string) []float32 {
	b.scratch = b.scratch[:0]
	for _, name := range names {
		var err error
		b.scratch, err = b.weights.all(b.scratch, name)
		b.err = errors.Join(b.err, err)
	}
	return b.scratch
}

// rotations adds the tables of rotary position embedding.
func (b *builder) rotations() (cos, sin string) {
	pairs := b.headSize() / 2
	cosines, sines := make([]float32, window*pairs), make([]float32, window*pairs)
	for i := range cosines {
		s, c := math.Sincos(float64(i/pairs) * math.Pow(b.RopeTheta, -float64(i%pairs)/float64(pairs)))
		cosines[i], sines[i] = float32(c), float32(s)
	}
	return b.graph.Constant(onnx.Float, cosines, window, pairs), b.graph.Constant(onnx.Float, sines, window, pairs)
}
