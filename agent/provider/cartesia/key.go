package cartesia

import (
	"context"
	"net/http"

	"offhook/agent/provider"
)

func authorization(settings provider.Settings) http.Header {
	return http.Header{"Authorization": {"Bearer " + settings.APIKey}, "Cartesia-Version": {version}}
}

// CheckKey lists voices, which is free.
func CheckKey(ctx context.Context, settings provider.Settings) error {
	return settings.CheckKey(ctx, settings.URL(defaultBaseURL, "/voices", nil), authorization(settings))
}
