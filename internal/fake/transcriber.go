package fake

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Lengths in blocks.
const (
	shortestEndpoint = 5  // no recogniser is sure of a pause in under 100 ms
	phraseGap        = 9  // this much silence closes a phrase
	interimInterval  = 25 // between interim results
)

// A transcriber turns audio into Deepgram's messages. Its only clock is the audio.
type transcriber struct {
	emit                   func(message any)
	rate                   int
	interim, speechEvents  bool
	endpoint, utteranceEnd int // blocks of silence before speech_final and UtteranceEnd; 0 is never

	samples  int     // heard in all
	block    []int16 // being filled
	silence  int     // blocks since the last voiced one
	open     bool    // a phrase is being said
	envelope []float64
	reported int     // the phrase's words that were sent as final
	from, to float64 // in seconds, the speech that is not final yet
}

func newTranscriber(query url.Values, rate int, emit func(any)) *transcriber {
	blocks := func(name string) int {
		ms, _ := strconv.Atoi(query.Get(name))
		return ms * blocksPerSecond / 1000
	}
	t := &transcriber{
		emit: emit, rate: rate, interim: query.Get("interim_results") == "true", speechEvents: query.Get("vad_events") == "true",
		utteranceEnd: blocks("utterance_end_ms"),
	}
	if query.Get("endpointing") != "false" {
		t.endpoint = max(blocks("endpointing"), shortestEndpoint)
	}
	return t
}

func (t *transcriber) now() float64 { return float64(t.samples) / float64(t.rate) }

func (t *transcriber) hear(pcm []int16) {
	blockLength := t.rate / blocksPerSecond
	for len(pcm) > 0 {
		next := pcm[:min(len(pcm), blockLength-len(t.block))]
		if !t.open {
			if onset := slices.IndexFunc(next, loud); onset == 0 {
				t.begin()
				continue
			} else if onset > 0 {
				next = next[:onset]
			}
		}
		t.samples, pcm = t.samples+len(next), pcm[len(next):]
		if t.block = append(t.block, next...); len(t.block) == blockLength {
			t.endBlock(rms(t.block))
			t.block = t.block[:0]
		}
	}
}

func loud(sample int16) bool { return sample > onsetLevel || sample < -onsetLevel }

// begin starts a phrase, and lines the blocks up with its first sample.
func (t *transcriber) begin() {
	t.report(result{IsFinal: true})
	t.open, t.block, t.envelope, t.reported, t.silence = true, t.block[:0], t.envelope[:0], 0, 0
	t.from, t.to = t.now(), t.now()
	if t.speechEvents {
		t.emit(speechEvent{Type: "SpeechStarted", Channel: [2]int{0, 1}, Timestamp: t.from})
	}
}

func (t *transcriber) endBlock(level float64) {
	if t.open && level > voicedLevel {
		t.envelope = append(append(t.envelope, make([]float64, t.silence)...), level)
		t.silence, t.to = 0, t.now()
		if t.interim && len(t.envelope)%interimInterval == 0 {
			t.report(result{})
		}
		return
	}
	t.silence++
	t.open = t.open && t.silence < phraseGap
	if len(t.envelope) == 0 {
		return
	}
	if t.silence == t.endpoint {
		t.report(result{IsFinal: true, SpeechFinal: true})
	}
	if t.silence == t.utteranceEnd {
		t.report(result{IsFinal: true})
		t.emit(speechEvent{Type: "UtteranceEnd", Channel: [2]int{0, 1}, LastWordEnd: t.to})
	}
}

// report sends the words that are not final yet. Like Deepgram, it does not answer a Finalize
// that finds nothing new.
func (t *transcriber) report(r result) {
	words := recognise(t.envelope)
	words = words[min(t.reported, len(words)):]
	if len(words) == 0 && !r.SpeechFinal {
		return
	}
	best := alternative{Transcript: strings.Join(words, " "), Confidence: 0.98, Words: []timedWord{}}
	for i, word := range words {
		each := (t.to - t.from) / float64(len(words))
		best.Words = append(best.Words, timedWord{
			Word: strings.ToLower(strings.Trim(word, ".,?!")), Punctuated: word, Confidence: best.Confidence,
			Start: t.from + each*float64(i), End: t.from + each*float64(i+1),
		})
	}
	r.Type, r.ChannelIndex, r.Start, r.Duration = "Results", [2]int{0, 1}, t.from, t.now()-t.from
	r.Channel.Alternatives = []alternative{best}
	t.emit(r)
	if r.IsFinal {
		t.reported, t.from = t.reported+len(words), t.to
	}
}

type result struct {
	Type         string  `json:"type"`
	ChannelIndex [2]int  `json:"channel_index"`
	Start        float64 `json:"start"`
	Duration     float64 `json:"duration"`
	IsFinal      bool    `json:"is_final"`
	SpeechFinal  bool    `json:"speech_final"`
	FromFinalize bool    `json:"from_finalize"`
	Channel      struct {
		Alternatives []alternative `json:"alternatives"`
	} `json:"channel"`
}

type alternative struct {
	Transcript string      `json:"transcript"`
	Confidence float64     `json:"confidence"`
	Words      []timedWord `json:"words"`
}

type timedWord struct {
	Word       string  `json:"word"`
	Punctuated string  `json:"punctuated_word"`
	Start      float64 `json:"start"`
	End        float64 `json:"end"`
	Confidence float64 `json:"confidence"`
}

type speechEvent struct {
	Type        string  `json:"type"`
	Channel     [2]int  `json:"channel"`
	Timestamp   float64 `json:"timestamp,omitempty"`
	LastWordEnd float64 `json:"last_word_end,omitempty"`
}
