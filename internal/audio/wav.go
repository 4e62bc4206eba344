package audio

import "encoding/binary"

// WAV returns samples as a 16-bit mono WAVE file.
func WAV(pcm []int16, rate int) []byte {
	size, le := uint32(2*len(pcm)), binary.LittleEndian
	file := make([]byte, 0, 44+size)
	file = le.AppendUint32(append(file, "RIFF"...), 36+size)
	file = le.AppendUint32(append(file, "WAVEfmt "...), 16)
	file = le.AppendUint16(le.AppendUint16(file, 1), 1) // PCM, one channel
	file = le.AppendUint32(le.AppendUint32(file, uint32(rate)), uint32(2*rate))
	file = le.AppendUint16(le.AppendUint16(file, 2), 16) // bytes and bits a sample
	file = le.AppendUint32(append(file, "data"...), size)
	return Linear(rate).Encode(file, pcm)
}
