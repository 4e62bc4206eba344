package onnx

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Type is the type of a tensor's elements: TensorProto.DataType in onnx.proto.
type Type uint64

// The types that graphs here use.
const (
	Float Type = 1
	Uint8 Type = 2
	Int32 Type = 6
	Int64 Type = 7
)

// Contrib is the domain of ONNX Runtime's own operators.
const Contrib = "com.microsoft"

// A Graph is a network being written. Values are known by name. Field numbers are onnx.proto's.
type Graph struct {
	fields []message // of the GraphProto, kept apart so that weights are not copied as it grows
}

// An Attribute is a setting of a node.
type Attribute message

// IntAttribute returns a whole-number setting.
func IntAttribute(name string, value int) Attribute {
	return Attribute(message{}.text(1, name).number(3, uint64(value)).number(20, 2))
}

// FloatAttribute returns a real-number setting.
func FloatAttribute(name string, value float32) Attribute {
	head := protowire.AppendTag(message{}.text(1, name).number(20, 1), 2, protowire.Fixed32Type)
	return protowire.AppendFixed32(head, math.Float32bits(value))
}

// Input declares an input of any shape, and returns its name.
func (g *Graph) Input(name string, element Type) string {
	g.add(11, valueInfo(name, element))
	return name
}

// Output declares a value to be an output of floats.
func (g *Graph) Output(name string) { g.add(12, valueInfo(name, Float)) }

// Constant adds a tensor and returns its name. data is a slice of the element type.
func (g *Graph) Constant(element Type, data any, shape ...int) string {
	name := g.fresh()
	var tensor message
	for _, size := range shape {
		tensor = tensor.number(1, uint64(size))
	}
	raw, err := binary.Append(nil, binary.LittleEndian, data)
	if err != nil {
		panic(err) // Only a caller that passes no slice of numbers gets here.
	}
	g.add(5, tensor.number(2, uint64(element)).text(8, name).bytes(9, raw))
	return name
}

// Op adds a node with one output, and returns the output's name.
func (g *Graph) Op(domain, op string, inputs []string, attributes ...Attribute) string {
	return g.Node(domain, op, inputs, 1, attributes...)[0]
}

// Node adds a node, and returns the names of its outputs.
func (g *Graph) Node(domain, op string, inputs []string, outputs int, attributes ...Attribute) []string {
	node := message{}.text(4, op).text(7, domain)
	for _, input := range inputs {
		node = node.text(1, input)
	}
	names := make([]string, outputs)
	for i := range names {
		names[i] = g.fresh() + "." + strconv.Itoa(i)
		node = node.text(2, names[i])
	}
	for _, attribute := range attributes {
		node = node.bytes(5, attribute)
	}
	g.add(1, node)
	return names
}

// Model returns the graph as the contents of an ONNX file.
func (g *Graph) Model() []byte {
	const irVersion, opset = 8, 17
	fields := append([]message{message{}.text(2, "graph")}, g.fields...)
	size := 0
	for _, field := range fields {
		size += len(field)
	}
	head := message{}.number(1, irVersion).
		bytes(8, message{}.number(2, opset)).
		bytes(8, message{}.text(1, Contrib).number(2, 1))
	head = protowire.AppendVarint(protowire.AppendTag(head, 7, protowire.BytesType), uint64(size))
	return slices.Concat(append([]message{head}, fields...)...)
}

func (g *Graph) add(field protowire.Number, value message) {
	g.fields = append(g.fields, message{}.bytes(field, value))
}

func (g *Graph) fresh() string { return "v" + strconv.Itoa(len(g.fields)) }

func valueInfo(name string, element Type) message {
	return message{}.text(1, name).bytes(2, message{}.bytes(1, message{}.number(1, uint64(element))))
}

// A message is an encoded protocol buffer.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(value))
}
