package elevenlabs

import (
	"context"
	"net/http"

	"offhook/agent/provider"
)

func authorization(settings provider.Settings) http.Header {
	return http.Header{"Xi-Api-Key": {settings.APIKey}}
}

// CheckKey asks whose the key is, which is free.
func CheckKey(ctx context.Context, settings provider.Settings) error {
	return settings.CheckKey(ctx, settings.URL(defaultBaseURL, "/v1/user", nil), authorization(settings))
}
