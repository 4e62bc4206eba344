package deepgram

import (
	"context"
	"net/http"

	"offhook/agent/provider"
)

func authorization(settings provider.Settings) http.Header {
	return http.Header{"Authorization": {"Token " + settings.APIKey}}
}

// CheckKey asks for the key's details, which is free.
func CheckKey(ctx context.Context, settings provider.Settings) error {
	return settings.CheckKey(ctx, settings.URL(defaultBaseURL, "/v1/auth/token", nil), authorization(settings))
}
