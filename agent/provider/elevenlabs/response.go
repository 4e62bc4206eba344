package elevenlabs

import (
	"net/http"
	"time"

	"offhook/agent/provider"
)

// A response has each field in both of the spellings that ElevenLabs uses.
type response struct {
	Context      string    `json:"contextId"`
	SnakeContext string    `json:"context_id"`
	Final        bool      `json:"isFinal"`
	SnakeFinal   bool      `json:"is_final"`
	Audio        []byte    `json:"audio"`
	Alignment    alignment `json:"alignment"`
	Error        string    `json:"error"`
	Message      string    `json:"message"`
}

// statuses gives the errors that asking again will not mend the status that they have over HTTP.
var statuses = map[string]int{
	"invalid_api_key":         http.StatusUnauthorized,
	"authentication_required": http.StatusUnauthorized,
	"missing_permissions":     http.StatusForbidden,
	"quota_exceeded":          http.StatusPaymentRequired,
	"payment_required":        http.StatusPaymentRequired,
	"voice_id_does_not_exist": http.StatusBadRequest,
	"voice_not_found":         http.StatusBadRequest,
	"model_not_found":         http.StatusNotFound,
}

func (r response) failure(service provider.Service) error {
	said := r.Error + " " + r.Message
	if status, known := statuses[r.Error]; known {
		return service.Answered(status, said)
	}
	return service.Reported(said)
}

type alignment struct {
	Chars           []string  `json:"chars"`
	Starts          []float64 `json:"charStartTimesMs"`
	PluralStarts    []float64 `json:"charsStartTimesMs"`
	Durations       []float64 `json:"charDurationsMs"`
	PluralDurations []float64 `json:"charsDurationsMs"`
}

// characters times a chunk's characters from the start of its context, given the audio before it.
func (a alignment) characters(before time.Duration) (timed []provider.Word) {
	starts, durations := a.Starts, a.Durations
	if starts == nil {
		starts, durations = a.PluralStarts, a.PluralDurations
	}
	// Times count from the chunk in some modes and from the context in others. The first tells which.
	if len(starts) > 0 && provider.Seconds(starts[0]/1000) > before/2 {
		before = 0
	}
	for i := range min(len(a.Chars), len(starts), len(durations)) {
		timed = append(timed, provider.Word{Text: a.Chars[i], End: before + provider.Seconds((starts[i]+durations[i])/1000)})
	}
	return timed
}
