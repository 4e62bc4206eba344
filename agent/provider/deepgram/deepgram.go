// Package deepgram adapts Deepgram's streaming recognisers (listen v1 and Flux) and its Aura voices.
package deepgram

import (
	"net/url"
	"strconv"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const defaultBaseURL = "https://api.deepgram.com"

var encodings = [...]string{audio.Linear16: "linear16", audio.Mulaw: "mulaw", audio.Alaw: "alaw"}

// A control is a message to any of the APIs.
type control struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
}

// endpoint describes the API at path, which carries audio in the line's own format.
func endpoint(name, path string, settings provider.Settings, format audio.Format, query url.Values) provider.Endpoint {
	query.Set("encoding", encodings[format.Encoding])
	query.Set("sample_rate", strconv.Itoa(format.Rate))
	return provider.Endpoint{
		Service:     provider.Service{Name: name, Key: settings.APIKey},
		URL:         settings.URL(defaultBaseURL, path, query),
		Header:      authorization(settings),
		Client:      settings.Client,
		ErrorHeader: "dg-error",
	}
}
