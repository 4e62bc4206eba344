package audio

import "encoding/binary"

// WAVHeaderSize is the length of what WAVHeader returns.
const WAVHeaderSize = 44

// WAVHeader returns the start of a WAVE file whose 16-bit samples take size bytes.
func WAVHeader(rate, channels int, size uint32) []byte {
	le := binary.LittleEndian
	file := le.AppendUint32([]byte("RIFF"), 36+size)
	file = le.AppendUint32(append(file, "WAVEfmt "...), 16)
	file = le.AppendUint16(le.AppendUint16(file, 1), uint16(channels)) // PCM
	file = le.AppendUint32(le.AppendUint32(file, uint32(rate)), uint32(2*channels*rate))
	file = le.AppendUint16(le.AppendUint16(file, uint16(2*channels)), 16) // bytes a frame, bits a sample
	return le.AppendUint32(append(file, "data"...), size)
}

// WAVRate returns the sample rate in a header from WAVHeader.
func WAVRate(header []byte) int { return int(binary.LittleEndian.Uint32(header[24:])) }

// WAV returns samples as a 16-bit mono WAVE file.
func WAV(pcm []int16, rate int) []byte {
	return Linear(rate).Encode(WAVHeader(rate, 1, uint32(2*len(pcm))), pcm)
}
