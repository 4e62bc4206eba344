// Package openai adapts OpenAI's chat, transcription and speech APIs, and the servers that copy them.
package openai

import (
	"net/http"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
)

const defaultBaseURL = "https://api.openai.com/v1"

func newClient(role string, settings provider.Settings) *httpapi.Client {
	header := http.Header{}
	if settings.APIKey != "" {
		header.Set("Authorization", "Bearer "+settings.APIKey)
	}
	return httpapi.New(role, settings, defaultBaseURL, header)
}
