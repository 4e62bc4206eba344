package smollm

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// weights is an open safetensors file of bfloat16 tensors.
type weights struct {
	file    *os.File
	start   int64 // of the data, after the header
	tensors map[string]tensorInfo
}

type tensorInfo struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

func openWeights(path string) (*weights, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	w := &weights{file: file}
	var headerSize int64
	if err = binary.Read(file, binary.LittleEndian, &headerSize); err == nil {
		w.start = 8 + headerSize
		err = json.NewDecoder(file).Decode(&w.tensors)
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return w, nil
}

// all appends the whole of a tensor to values.
func (w *weights) all(values []float32, name string) ([]float32, error) {
	offsets := w.tensors[name].Offsets
	return w.part(values, name, 0, int(offsets[1]-offsets[0])/2)
}

// part appends count elements of a tensor, from the given one on, to values.
func (w *weights) part(values []float32, name string, from, count int) ([]float32, error) {
	info := w.tensors[name]
	if info.Type != "BF16" {
		return nil, fmt.Errorf("%s has no bfloat16 tensor %s", w.file.Name(), name)
	}
	raw := make([]byte, 2*count)
	if _, err := w.file.ReadAt(raw, w.start+info.Offsets[0]+2*int64(from)); err != nil {
		return nil, err
	}
	for i := 0; i < len(raw); i += 2 {
		values = append(values, math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[i:]))<<16))
	}
	return values, nil
}

// blockSize is how many weights share a scale. It divides every width in the SmolLM2 family.
const blockSize = 64

// quantize rounds values to 8 bits as MatMulNBits reads them: value = (level - 128) * scale.
func quantize(values []float32) (levels []byte, scales []float32) {
	levels, scales = make([]byte, len(values)), make([]float32, len(values)/blockSize)
	for b := range scales {
		block := values[b*blockSize : (b+1)*blockSize]
		var peak uint32 // Without their signs, floats order as their bits do.
		for _, value := range block {
			peak = max(peak, math.Float32bits(value)&math.MaxInt32)
		}
		scales[b] = max(math.Float32frombits(peak)/127, 1e-20)
		inverse := 1 / scales[b]
		for i, value := range block {
			levels[b*blockSize+i] = byte(value*inverse + 128.5)
		}
	}
	return levels, scales
}
