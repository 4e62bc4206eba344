package assemblyai

import (
	"context"
	"net/http"
	"net/url"

	"offhook/agent/provider"
)

func authorization(settings provider.Settings) http.Header {
	return http.Header{"Authorization": {settings.APIKey}, "Assemblyai-Version": {"2025-05-12"}}
}

// CheckKey asks for a token that it never uses, which is free.
func CheckKey(ctx context.Context, settings provider.Settings) error {
	return settings.CheckKey(ctx, settings.URL(defaultBaseURL, "/v3/token", url.Values{"expires_in_seconds": {"60"}}), authorization(settings))
}
