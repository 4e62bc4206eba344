package resample

import "offhook/internal/audio"

// A Converter changes the encoding and the rate of one stream of bytes.
type Converter struct {
	from, to           audio.Format
	resampler          *Resampler
	partial            []byte // the first byte of a sample that was split between two calls
	decoded, resampled []int16
}

// NewConverter returns a converter between two formats.
func NewConverter(from, to audio.Format) *Converter {
	return &Converter{from: from, to: to, resampler: New(from.Rate, to.Rate), partial: make([]byte, 0, 2)}
}

// Convert appends the converted src to dst, always in whole samples. Src may end in the middle
// of a sample. When the formats match the bytes are copied untouched.
func (c *Converter) Convert(dst, src []byte) []byte {
	if len(c.partial) > 0 && len(src) > 0 {
		dst = c.convert(dst, append(c.partial, src[0]))
		c.partial, src = c.partial[:0], src[1:]
	}
	whole := len(src) - len(src)%c.from.SampleSize()
	c.partial = append(c.partial, src[whole:]...)
	return c.convert(dst, src[:whole])
}

// Flush appends the end of the stream to dst and makes c ready for a new one.
func (c *Converter) Flush(dst []byte) []byte {
	c.partial, c.resampled = c.partial[:0], c.resampler.Flush(c.resampled[:0])
	return c.to.Encode(dst, c.resampled)
}

func (c *Converter) convert(dst, samples []byte) []byte {
	if c.from == c.to {
		return append(dst, samples...)
	}
	c.decoded = c.from.Decode(c.decoded[:0], samples)
	c.resampled = c.resampler.Process(c.resampled[:0], c.decoded)
	return c.to.Encode(dst, c.resampled)
}
