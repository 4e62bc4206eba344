package anthropic

import (
	"context"
	"net/http"

	"offhook/agent/provider"
)

func authorization(settings provider.Settings) http.Header {
	return http.Header{"X-Api-Key": {settings.APIKey}, "Anthropic-Version": {"2023-06-01"}}
}

// CheckKey lists the models, which is free.
func CheckKey(ctx context.Context, settings provider.Settings) error {
	return settings.CheckKey(ctx, settings.URL(defaultBaseURL, "/v1/models", nil), authorization(settings))
}
