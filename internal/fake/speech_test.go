package fake

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"offhook/internal/audio"
)

// transcribe returns the final words in audio that went through a codec.
func transcribe(format audio.Format, pcm []int16) string {
	var words []string
	t := newTranscriber(url.Values{}, Rate, func(message any) {
		words = append(words, strings.Fields(message.(result).Channel.Alternatives[0].Transcript)...)
	})
	t.hear(format.Decode(nil, format.Encode(nil, slices.Concat(make([]int16, 777), pcm, make([]int16, Rate/2)))))
	return strings.Join(words, " ")
}

func TestHundredsOfPhrasesAreToldApart(t *testing.T) {
	var texts []string
	for i := range 300 {
		texts = append(texts, fmt.Sprint(i), fmt.Sprintf("It is order %d.", i))
		Phrase(texts[2*i])
		Phrase(texts[2*i+1])
	}
	for i, text := range texts {
		if got := transcribe([]audio.Format{audio.PCMU, audio.PCMA}[i/2%2], Phrase(text)); got != text {
			t.Errorf("heard %q as %q", text, got)
		}
	}
}

func TestDamagedSpeech(t *testing.T) {
	const text, packet = "Do you deliver on Sundays as well?", 160
	pcm := Phrase(text)
	shuffled := slices.Clone(pcm)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(pcm), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for name, test := range map[string]struct {
		pcm  []int16
		want string
	}{
		"clipped start":  {pcm[3*packet:], ""},
		"garbled":        {shuffled, ""},
		"wrong codec":    {audio.PCMA.Decode(nil, audio.PCMU.Encode(nil, pcm)), ""},
		"cut short":      {pcm[:len(pcm)/2], "Do you deliver"},
		"a lost packet":  {slices.Concat(pcm[:20*packet], make([]int16, packet), pcm[21*packet:]), text},
		"a late packet":  {slices.Concat(pcm[:20*packet], make([]int16, 3*packet), pcm[20*packet:]), text},
		"a skipped one":  {slices.Concat(pcm[:20*packet], pcm[22*packet:]), text},
		"twice in a row": {slices.Concat(pcm, make([]int16, 10*packet), pcm), text + " " + text},
	} {
		if got := transcribe(audio.PCMU, test.pcm); got != test.want {
			t.Errorf("%s: heard %q, want %q", name, got, test.want)
		}
	}
}

func start(t *testing.T) *Providers {
	p, err := Start(Delays{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func connect(t *testing.T, address string) (context.Context, *websocket.Conn) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return ctx, conn
}

func TestRecogniserFinalizesAndIsCut(t *testing.T) {
	p := start(t)
	ctx, conn := connect(t, p.URL+"/v1/listen?encoding=alaw&sample_rate=8000&endpointing=false")
	_ = conn.Write(ctx, websocket.MessageBinary, audio.PCMA.Encode(nil, Phrase("Good evening.")))
	_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"Finalize"}`))
	_, data, err := conn.Read(ctx)
	var r result
	if err != nil || json.Unmarshal(data, &r) != nil || !r.FromFinalize || r.Channel.Alternatives[0].Transcript != "Good evening." {
		t.Fatalf("got %s, %v", data, err)
	}
	cut := p.Recogniser.Cut()
	if _, _, err := conn.Read(ctx); cut != 1 || err == nil || ctx.Err() != nil {
		t.Fatalf("cut %d sockets, and reading gave %v", cut, err)
	}
}

func TestVoiceLastsAsLongAsItsText(t *testing.T) {
	p := start(t)
	ctx, conn := connect(t, p.URL+"/v1/speak?encoding=linear16&sample_rate=24000")
	_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"Speak","text":"Hello there"}`))
	_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"Flush"}`))
	size := 0
	for {
		kind, data, err := conn.Read(ctx)
		if err != nil {
			t.Fatal(err)
		}
		if kind == websocket.MessageBinary {
			size += len(data)
		} else if parseControl(data).Type == "Flushed" {
			break
		}
	}
	if length := audio.Linear(24000).Duration(size); length != 11*PerChar || !slices.Equal(p.Voice.Spoken(), []string{"Hello there"}) {
		t.Fatalf("%q lasted %v", p.Voice.Spoken(), length)
	}
}

func BenchmarkRecognise(b *testing.B) {
	for i := range 500 {
		Phrase(fmt.Sprintf("It is order %d.", i))
	}
	for b.Loop() {
		recognise(phrases.all[250].envelope)
	}
}
