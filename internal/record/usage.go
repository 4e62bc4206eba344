package record

// Usage is what a call used of its providers.
type Usage struct {
	Amounts
	Dropped Amounts `json:"dropped" doc:"The part of each amount that was spent ahead of a turn's end, and thrown away."`
}

// Amounts are what providers charge for.
type Amounts struct {
	AudioSeconds    float64 `json:"audio_seconds" doc:"Sent to recognisers."`
	ModelRequests   int     `json:"model_requests"`
	InputTokens     int     `json:"input_tokens"`
	OutputTokens    int     `json:"output_tokens"`
	TokensEstimated bool    `json:"tokens_estimated,omitempty" doc:"Some request, such as a cancelled one, reported no counts."`
	Characters      int     `json:"characters" doc:"Sent to voices."`
}

// Add increases each amount.
func (a *Amounts) Add(more Amounts) {
	a.AudioSeconds += more.AudioSeconds
	a.ModelRequests += more.ModelRequests
	a.InputTokens += more.InputTokens
	a.OutputTokens += more.OutputTokens
	a.TokensEstimated = a.TokensEstimated || more.TokensEstimated
	a.Characters += more.Characters
}
