package media

import (
	"bytes"
	"time"

	"github.com/pion/rtp"

	"offhook/media/opus"
)

const (
	frameTicks = 960 // of the RTP clock in opus.FrameTime
	frameBytes = 640 // of opus.Format in the same time
	// maxDTXSize is the longest packet that only marks a pause (RFC 6716 §2.1.9).
	maxDTXSize = 2
)

// opusQueues join the clock to a leg's Opus encoder and decoder, which cost too much to run on it.
type opusQueues struct {
	spoken chan spokenFrame
	heard  chan queuedPacket
}

// A spokenFrame goes from the clock to the encoder.
type spokenFrame struct {
	timestamp uint32
	audio     [frameBytes]byte
	pause     bool // in place of the audio
}

// A queuedPacket goes between the clock and a codec, and owns its data.
type queuedPacket struct {
	header rtp.Header
	data   []byte
}

func newOpusQueues() opusQueues {
	return opusQueues{make(chan spokenFrame, maxCatchUp/opus.FrameTime+1), make(chan queuedPacket, heldLimit)}
}

// behind reports that the encoder can take no more. The track then waits, so no words are lost.
func (q opusQueues) behind() bool { return len(q.spoken) == cap(q.spoken) }

// collect moves what the decoder has ready to a jitter buffer.
func (q opusQueues) collect(now time.Time, jitter *jitterBuffer) {
	for range len(q.heard) {
		p := <-q.heard
		jitter.push(now, &p.header, p.data)
	}
}

// encodeUntil hands each frame's payload, valid only during the call, to emit.
func (q opusQueues) encodeUntil(done <-chan struct{}, emit func(timestamp uint32, payload []byte)) (err error) {
	encoder, frame := opus.NewEncoder(opus.SpeechBitrate), new(spokenFrame)
	for payload := []byte(nil); ; emit(frame.timestamp, payload) {
		select {
		case *frame = <-q.spoken:
		case <-done:
			return nil
		}
		if frame.pause {
			payload = append(payload[:0], opus.Pause...)
		} else if payload, err = encoder.Encode(payload[:0], frame.audio[:]); err != nil {
			return err
		}
	}
}

// decodeOne queues a packet's audio for the clock. One that cannot be decoded is lost, and concealed.
func (q opusQueues) decodeOne(done <-chan struct{}, decoder *opus.Decoder, h *rtp.Header, payload []byte) {
	heard := queuedPacket{header: numbering(h)}
	if len(payload) > maxDTXSize {
		var err error
		if heard.data, err = decoder.Decode(nil, payload); err != nil {
			return
		}
	} else if len(payload) > 0 {
		heard.header.PayloadType = comfortNoiseType
	}
	select {
	case q.heard <- heard:
	case <-done:
	}
}

// numbering returns what a jitter buffer needs of a header, which shares no memory with it.
func numbering(h *rtp.Header) rtp.Header {
	return rtp.Header{PayloadType: h.PayloadType, SSRC: h.SSRC, SequenceNumber: h.SequenceNumber, Timestamp: h.Timestamp}
}

// An opusWorker codes Opus for an RTP leg. The socket and SRTP stay with the clock.
type opusWorker struct {
	opusQueues
	arrived, encoded chan queuedPacket
	failed           chan error
	done             chan struct{}
}

// startOpusWorker starts the two goroutines, each inside guard.
func startOpusWorker(guard func(work func() error) error) *opusWorker {
	w := &opusWorker{opusQueues: newOpusQueues(), failed: make(chan error, 2), done: make(chan struct{})}
	w.arrived, w.encoded = make(chan queuedPacket, 2*maxBurst), make(chan queuedPacket, cap(w.spoken))
	for _, work := range []func() error{w.encode, w.decode} {
		go func() { w.failed <- guard(work) }()
	}
	return w
}

// stop does nothing to a nil worker.
func (w *opusWorker) stop() {
	if w != nil {
		close(w.done)
	}
}

// offer gives the decoder a packet, which is lost if it is far behind.
func (w *opusWorker) offer(h *rtp.Header, payload []byte) {
	select {
	case w.arrived <- queuedPacket{numbering(h), bytes.Clone(payload)}:
	default:
	}
}

func (w *opusWorker) encode() error {
	return w.encodeUntil(w.done, func(timestamp uint32, payload []byte) {
		select {
		case w.encoded <- queuedPacket{rtp.Header{Timestamp: timestamp}, bytes.Clone(payload)}:
		case <-w.done:
		}
	})
}

func (w *opusWorker) decode() error {
	for decoder := opus.NewDecoder(); ; {
		select {
		case p := <-w.arrived:
			w.decodeOne(w.done, decoder, &p.header, p.data)
		case <-w.done:
			return nil
		}
	}
}
