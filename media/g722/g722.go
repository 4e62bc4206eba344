// Package g722 is the 64 kbit/s mode of ITU-T G.722, which codes two samples at 16 kHz in each
// byte. The zero Encoder and Decoder are ready for a stream, and belong to one goroutine. Names
// in capitals are the blocks of the Recommendation's section 6.
package g722

// Rate is the sample rate in hertz.
const Rate = 16000

// An Encoder holds the state of one outgoing stream.
type Encoder struct {
	filter    mirrorFilter
	low, high band
}

// Encode appends a byte to dst for each pair of samples. An odd last sample is ignored.
func (e *Encoder) Encode(dst []byte, pcm []int16) []byte {
	for ; len(pcm) >= 2; pcm = pcm[2:] {
		first, second := e.filter.push(int32(pcm[0]), int32(pcm[1]))
		low, high := e.low.quantiseLow((second+first)>>14), e.high.quantiseHigh((second-first)>>14)
		e.low.adaptLow(low)
		e.high.adaptHigh(high)
		dst = append(dst, high<<6|low)
	}
	return dst
}

// A Decoder holds the state of one incoming stream.
type Decoder struct {
	filter    mirrorFilter
	low, high band
}

// Decode appends two samples to pcm for each byte. Any bytes are valid.
func (d *Decoder) Decode(pcm []int16, data []byte) []int16 {
	for _, code := range data {
		low := limit(d.low.estimate + d.low.step(lowFloor)*lowLevels[code&63]>>15)
		d.low.adaptLow(code & 63)
		high := limit(d.high.adaptHigh(code >> 6))
		second, first := d.filter.push(low+high, low-high)
		pcm = append(pcm, int16(saturate(first>>11)), int16(saturate(second>>11)))
	}
	return pcm
}

// mirrorTaps are the even coefficients of the filter; the odd ones are the same backwards.
var mirrorTaps = [12]int32{3, -11, 12, 32, -210, 951, 3876, -805, 362, -156, 53, -11}

// A mirrorFilter splits the two bands or joins them (§5).
type mirrorFilter struct {
	pairs [24][2]int32 // each is kept twice, so that the last twelve are always in a row
	next  int
}

func (f *mirrorFilter) push(a, b int32) (sumA, sumB int32) {
	f.pairs[f.next], f.pairs[f.next+12] = [2]int32{a, b}, [2]int32{a, b}
	f.next = (f.next + 1) % 12
	for i, pair := range (*[12][2]int32)(f.pairs[f.next:]) {
		sumA, sumB = sumA+pair[0]*mirrorTaps[i], sumB+pair[1]*mirrorTaps[11-i]
	}
	return sumA, sumB
}

func limit(v int32) int32    { return min(max(v, -16384), 16383) }
func saturate(v int32) int32 { return min(max(v, -32768), 32767) }
