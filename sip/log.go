package sip

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"offhook/internal/safely"
)

// libraryLog passes on sipgo's warnings, at most one a minute. It drops their attributes, which
// quote whole messages from anyone who can reach the port.
type libraryLog struct {
	log   *slog.Logger
	limit *rate.Sometimes
}

func newLibraryLog(log *slog.Logger) libraryLog {
	return libraryLog{log, &rate.Sometimes{Interval: time.Minute}}
}

func (libraryLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l libraryLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l libraryLog) WithGroup(string) slog.Handler                  { return l }

func (l libraryLog) Handle(ctx context.Context, entry slog.Record) error {
	l.limit.Do(func() {
		l.log.WarnContext(ctx, "a SIP message was not handled; others in the next minute are not logged", "cause", entry.Message)
	})
	return nil
}

// survive runs work and reports whether it finished. A panic is logged and goes no further.
func (a *Agent) survive(work func()) (finished bool) {
	return safely.Run(a.log, func() error { work(); return nil }) == nil
}
