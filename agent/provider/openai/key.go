package openai

import (
	"context"
	"net/http"

	"offhook/agent/provider"
)

func authorization(settings provider.Settings) http.Header {
	header := http.Header{}
	if settings.APIKey != "" {
		header.Set("Authorization", "Bearer "+settings.APIKey)
	}
	return header
}

// CheckKey lists the models, which is free.
func CheckKey(ctx context.Context, settings provider.Settings) error {
	return settings.CheckKey(ctx, settings.URL(defaultBaseURL, "/models", nil), authorization(settings))
}
