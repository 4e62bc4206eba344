// Package openai adapts OpenAI's chat, transcription and speech APIs, and the servers that copy them.
package openai

import (
	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
)

const defaultBaseURL = "https://api.openai.com/v1"

func newClient(role string, settings provider.Settings) *httpapi.Client {
	return httpapi.New(role, settings, defaultBaseURL, authorization(settings))
}
