package agent

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTapeKeepsWhatIsNotTrimmed(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var kept tape
	var all []byte
	for trimmed := 0; len(all) < 1<<20; {
		frame := make([]byte, []int{160, pageSize, random.IntN(3 * pageSize)}[random.IntN(3)])
		_, _ = source.Read(frame)
		kept.add(frame)
		all = append(all, frame...)
		offset := len(all) - []int{0, random.IntN(8 * pageSize)}[random.IntN(2)]
		kept.trim(offset)
		trimmed = max(trimmed, offset)
		from, to := len(all)-random.IntN(8*pageSize), len(all)-random.IntN(len(frame)+1)
		if got := slices.Concat(slices.Collect(kept.between(from, to))...); !bytes.Equal(got, all[min(max(from, trimmed), to):to]) {
			t.Fatalf("%d to %d of %d, trimmed to %d: got %d other bytes", from, to, len(all), trimmed, len(got))
		}
		if len(kept.pages) > (len(all)-trimmed)/pageSize+2 {
			t.Fatalf("%d pages hold %d bytes", len(kept.pages), len(all)-trimmed)
		}
	}
}
