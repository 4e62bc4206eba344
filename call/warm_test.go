package call

import (
	"testing"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
)

func TestAGreetingIsWarmedForTheTrunksFirstCodec(t *testing.T) {
	m := bareManager(t)
	for id, codecs := range map[string][]string{"any": nil, "g722": {"G722", "PCMU"}, "opus": {"opus"}, "alaw": {"PCMA", "opus"}} {
		if err := m.catalog.Put(t.Context(), configs.DefaultTenant, id, &configs.Trunk{Codecs: codecs}); err != nil {
			t.Fatal(err)
		}
	}
	for id, want := range map[string]audio.Format{"any": audio.PCMU, "g722": audio.Linear(16000), "opus": audio.Linear(16000), "alaw": audio.PCMA} {
		dialled, announced := m.newCall(configs.DefaultTenant, record.Outbound, configs.CallInput{}), m.newCall(configs.DefaultTenant, record.Inbound, configs.CallInput{})
		dialled.number, dialled.record.TrunkID = &configs.Number{TrunkID: "any"}, id
		announced.number = &configs.Number{TrunkID: id}
		if dialled.likelyFormat() != want || announced.likelyFormat() != want {
			t.Errorf("%s: got %v out and %v in, want %v", id, dialled.likelyFormat(), announced.likelyFormat(), want)
		}
	}
}
