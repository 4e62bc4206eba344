package g722

// The exponents of the two bands' smallest steps.
const (
	lowFloor  = 8
	highFloor = 10
)

// The quantisers' tables (§6.2). Levels and weights are indexed by code.
var (
	lowThresholds = [29]int32{
		35, 72, 110, 150, 190, 233, 276, 323, 370, 422, 473, 530, 587, 650, 714,
		786, 858, 940, 1023, 1121, 1219, 1339, 1458, 1612, 1765, 1980, 2195, 2557, 2919,
	}
	lowLevels = [64]int32{
		-136, -136, -136, -136, -24808, -21904, -19008, -16704, -14984, -13512, -12280, -11192, -10232, -9360, -8576, -7856,
		-7192, -6576, -6000, -5456, -4944, -4464, -4008, -3576, -3168, -2776, -2400, -2032, -1688, -1360, -1040, -728,
		24808, 21904, 19008, 16704, 14984, 13512, 12280, 11192, 10232, 9360, 8576, 7856, 7192, 6576, 6000, 5456,
		4944, 4464, 4008, 3576, 3168, 2776, 2400, 2032, 1688, 1360, 1040, 728, 432, 136, -432, -136,
	}
	// The lower band adapts to the first four bits of its six.
	coarseLevels  = [16]int32{0, -20456, -12896, -8968, -6288, -4240, -2584, -1200, 20456, 12896, 8968, 6288, 4240, 2584, 1200, 0}
	coarseWeights = [16]int32{-60, 3042, 1198, 538, 334, 172, 58, -30, 3042, 1198, 538, 334, 172, 58, -30, -60}
	highLevels    = [4]int32{-7408, -1616, 7408, 1616}
	highWeights   = [4]int32{798, -214, 798, -214}
	antilog       = [32]int32{
		2048, 2093, 2139, 2186, 2233, 2282, 2332, 2383, 2435, 2489, 2543, 2599, 2656, 2714, 2774, 2834,
		2896, 2960, 3025, 3091, 3158, 3228, 3298, 3371, 3444, 3520, 3597, 3676, 3756, 3838, 3922, 4008,
	}
)

// A band is one ADPCM coder: a step size, and a predictor with two poles and six zeros.
type band struct {
	logStep                int32
	estimate, zeroEstimate int32
	poles                  [2]int32
	zeros                  [6]int32
	// Histories, the latest first.
	differences       [6]int32
	partials          [2]int32
	lastReconstructed int32
}

// step is SCALEL and SCALEH.
func (b *band) step(floor int32) int32 {
	return antilog[b.logStep>>6&31] << 1 >> (floor + 1 - b.logStep>>11) << 2
}

// miss returns the size and sign of the prediction's error.
func (b *band) miss(sample int32) (size int32, negative bool) {
	e := saturate(sample - b.estimate)
	return e ^ e>>31, e < 0
}

// quantiseLow is QUANTL.
func (b *band) quantiseLow(sample int32) byte {
	size, negative := b.miss(sample)
	step, interval := b.step(lowFloor), 0
	for interval < len(lowThresholds) && size >= lowThresholds[interval]*step>>12 {
		interval++
	}
	switch {
	case !negative:
		return byte(61 - interval)
	case interval < 2:
		return byte(63 - interval)
	default:
		return byte(33 - interval)
	}
}

// quantiseHigh is QUANTH.
func (b *band) quantiseHigh(sample int32) (code byte) {
	size, negative := b.miss(sample)
	if !negative {
		code = 2
	}
	if size < 564*b.step(highFloor)>>12 {
		code++
	}
	return code
}

// adaptLow is INVQAL and LOGSCL.
func (b *band) adaptLow(code byte) {
	b.predict(b.step(lowFloor) * coarseLevels[code>>2&15] >> 15)
	b.logStep = min(max(b.logStep*127>>7+coarseWeights[code>>2&15], 0), 18432)
}

// adaptHigh is INVQAH and LOGSCH.
func (b *band) adaptHigh(code byte) (reconstructed int32) {
	b.predict(b.step(highFloor) * highLevels[code&3] >> 15)
	b.logStep = min(max(b.logStep*127>>7+highWeights[code&3], 0), 22528)
	return b.lastReconstructed
}

// predict takes the quantised difference, and estimates the next sample.
func (b *band) predict(difference int32) {
	reconstructed, partial := saturate(b.estimate+difference), saturate(b.zeroEstimate+difference)

	// UPPOL2 and UPPOL1.
	pull := min(agree(partial, b.partials[0], -saturate(b.poles[0]*4)), 32767)
	b.poles[1] = min(max(pull>>7+agree(partial, b.partials[1], 128)+b.poles[1]*127>>7, -12288), 12288)
	bound := 15360 - b.poles[1]
	b.poles[0] = min(max(agree(partial, b.partials[0], 192)+b.poles[0]*255>>8, -bound), bound)

	// UPZERO, DELAYA and FILTEZ.
	var gain, sum int32
	if difference != 0 {
		gain = 128
	}
	newer := difference
	for i := range b.zeros {
		older := b.differences[i]
		b.zeros[i] = agree(difference, older, gain) + b.zeros[i]*255>>8
		sum += b.zeros[i] * newer >> 14
		b.differences[i], newer = newer, older
	}

	// FILTEP and PREDIC.
	poleEstimate := saturate(b.poles[0]*saturate(2*reconstructed)>>15 + b.poles[1]*saturate(2*b.lastReconstructed)>>15)
	b.zeroEstimate = saturate(sum)
	b.estimate = saturate(poleEstimate + b.zeroEstimate)
	b.partials, b.lastReconstructed = [2]int32{partial, b.partials[0]}, reconstructed
}

// agree returns v if a and b have the same sign, and otherwise -v.
func agree(a, b, v int32) int32 {
	differ := (a ^ b) >> 31
	return (v ^ differ) - differ
}
