package caller

import (
	"slices"
	"sync"

	"offhook/internal/audio"
	"offhook/media/opus"
	"offhook/media/resample"
)

const (
	// opusBitrate is twice a real browser's, so that the fake recogniser still knows the phrases.
	opusBitrate = 64000
	// Packets around speech. Opus codes each packet's levels from the one before, so packets made
	// ahead of time need digital silence first, which puts any decoder in the encoder's state.
	// Room noise after the speech carries its end.
	leadIn, tail = 1, 2
)

// roomNoise is the one packet that is repeated while nobody speaks.
var roomNoise = sync.OnceValue(func() []byte { return encode(nil)[leadIn+tail-1] })

// encoded holds the packets of all that has been said, so that a load costs no encoding.
var encoded sync.Map // of speechKey to []frame

type speechKey struct {
	first  *int16
	length int
}

// Encode does ahead of time the work that the first saying of the samples in Opus would do.
// They must not change afterwards.
func Encode(pcm []int16) { packetsOf(pcm) }

func packetsOf(pcm []int16) []frame {
	key := speechKey{length: len(pcm)}
	if len(pcm) > 0 {
		key.first = &pcm[0]
	}
	if frames, ok := encoded.Load(key); ok {
		return frames.([]frame)
	}
	var frames []frame
	for _, packet := range encode(pcm) {
		frames = append(frames, frame{opus: packet})
	}
	encoded.Store(key, frames)
	return frames
}

func encode(speech []int16) (packets [][]byte) {
	noise, line := hiss()[:packetSamples], audio.Linear(Rate)
	padding := noise[:(packetSamples-len(speech)%packetSamples)%packetSamples]
	pcm := slices.Concat(speech, padding, slices.Repeat(noise, tail))
	converter, encoder := resample.NewConverter(line, opus.Format), opus.NewEncoder(opusBitrate)
	wideband := converter.Flush(converter.Convert(make([]byte, opus.Format.Bytes(leadIn*PacketTime)), line.Encode(nil, pcm)))
	for frame := range slices.Chunk(wideband, opus.Format.Bytes(PacketTime)) {
		packet, _ := encoder.Encode(nil, frame) // fails only for part of a frame
		packets = append(packets, slices.Clone(packet))
	}
	return packets
}
