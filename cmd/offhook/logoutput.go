package main

import (
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"offhook/internal/logbuffer"
)

// logOutput returns standard error, made so that no call waits on it or dies with its reader.
// Call flush last of all.
func logOutput() (out io.Writer, flush func()) {
	// Go otherwise ends the process when it writes to a closed pipe on descriptor 2.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	buffer := logbuffer.New(os.Stderr, func(lines int) {
		slog.Error("lines of the log were dropped, because nothing was reading it", "lines", lines)
	})
	return buffer, within(2*time.Second, buffer.Flush)
}
