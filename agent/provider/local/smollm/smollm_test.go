package smollm

import (
	"math"
	"slices"
	"testing"
)

func TestWords(t *testing.T) {
	want := []string{"We", "'re", " ", " open", " ", "1", "0", " am", "!\"", "\n", "\n", "Café", "  "}
	if got := words("We're  open 10 am!\"\n\nCafé  "); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestQuantizeIsWithinHalfAStep(t *testing.T) {
	values := make([]float32, 3*blockSize) // The last block is all zeros.
	for i := range 2 * blockSize {
		values[i] = float32(math.Sin(float64(i)) * float64(i))
	}
	levels, scales := quantize(values)
	for i, value := range values {
		scale := scales[i/blockSize]
		if got := (float32(levels[i]) - 128) * scale; math.Abs(float64(got-value)) > 0.501*float64(scale) {
			t.Errorf("%v became %v", value, got)
		}
	}
}

func TestCachesShareAPrefixAndKeepOtherConversations(t *testing.T) {
	c := newCaches(shape{Width: 2, Layers: 1, Heads: 2, KVHeads: 2})
	// read stands in for the network: the second head's key at each position is its token.
	read := func(tokens []int) (reused int) {
		own, err := c.take(t.Context(), tokens)
		if err != nil {
			t.Fatal(err)
		}
		defer c.release(own)
		reused = c.align(own, tokens)
		for i, token := range tokens {
			if key := &own.tensors[0][own.capacity+i]; i >= reused {
				*key = float32(token)
			} else if *key != float32(token) {
				t.Fatalf("position %d holds %v, not %d", i, *key, token)
			}
		}
		c.extend(own, tokens[reused:])
		return reused
	}
	run := func(token, count int) []int { return slices.Repeat([]int{token}, count) }
	first, second := append(run(1, 50), run(2, 150)...), append(run(1, 50), run(3, 150)...)
	got := []int{read(first), read(second), read(run(4, 20)), read(append(first, run(5, growth)...)), read(second)}
	if want := []int{0, 50, 0, 200, 199}; !slices.Equal(got, want) {
		t.Errorf("reused %v tokens, want %v", got, want)
	}
}

func TestFlatten(t *testing.T) {
	for result, want := range map[string]string{
		`{"hours":{"weekdays":"9 to 5, mostly","sunday":false},"rooms":2}`: "hours: weekdays: 9 to 5, mostly\nsunday: false\nrooms: 2",
		`Say "yes",`: `Say "yes",`,
	} {
		if got := flatten(result); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
