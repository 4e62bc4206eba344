package telemetry

import (
	"io"
	"log/slog"
	"regexp"
)

// A provider's own words are between curly marks, and other values between straight ones. An
// error that was cut short may lack the closing mark.
var (
	othersWords = regexp.MustCompile(`“[^”]*”?`)
	quotedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?`)
)

// NewLog returns a log in the format "text" or "json". It leaves out whatever an error quotes, since
// a provider, a hook or the database may repeat what a caller said. Calls' records have it all.
func NewLog(w io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: withoutQuotes}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func withoutQuotes(_ []string, attr slog.Attr) slog.Attr {
	// River gives its errors as text.
	if _, isError := attr.Value.Any().(error); !isError && attr.Key != "error" && attr.Key != "err" {
		return attr
	}
	const omitted = "[…]"
	return slog.String(attr.Key, quotedValue.ReplaceAllString(othersWords.ReplaceAllString(attr.Value.String(), omitted), omitted))
}
