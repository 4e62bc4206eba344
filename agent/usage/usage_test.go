package usage

import (
	"context"
	"errors"
	"testing"

	"offhook/agent/provider"
	"offhook/internal/record"
)

type fixed struct {
	provider.Model
	completion provider.Completion
	err        error
}

func (f fixed) Generate(context.Context, provider.Request, func(provider.Delta)) (provider.Completion, error) {
	return f.completion, f.err
}

func (fixed) Transcribe(context.Context, provider.Utterance) (provider.Reading, error) {
	return provider.Reading{}, nil
}

func TestReportedTokensAreExactAndARefusalCostsNone(t *testing.T) {
	var meter Meter
	request := provider.Request{Messages: []record.Message{{Text: "Hello."}}}
	for _, m := range []fixed{{completion: provider.Completion{InputTokens: 70, OutputTokens: 9}}, {err: provider.ErrRefused}} {
		if _, err := Model(m).Generate(With(t.Context(), &meter), request, nil); !errors.Is(err, m.err) {
			t.Fatal(err)
		}
	}
	if got := meter.Usage(); got != (record.Usage{Amounts: record.Amounts{ModelRequests: 2, InputTokens: 70, OutputTokens: 9}}) {
		t.Errorf("usage = %+v", got)
	}
}

func TestAudioThatIsTranscribedAgainWasSpeculation(t *testing.T) {
	var meter Meter
	pcm := make([]int16, 6*provider.TranscriberRate)
	for i := range pcm {
		pcm[i] = int16(i)
	}
	for _, seconds := range [][2]int{{0, 1}, {0, 2}, {3, 6}} {
		if _, err := Transcriber(fixed{}).Transcribe(With(t.Context(), &meter), provider.Utterance{PCM: pcm[seconds[0]*provider.TranscriberRate : seconds[1]*provider.TranscriberRate]}); err != nil {
			t.Fatal(err)
		}
	}
	if got := meter.Usage(); got.AudioSeconds != 6 || got.Dropped.AudioSeconds != 1 {
		t.Errorf("usage = %+v", got)
	}
}
