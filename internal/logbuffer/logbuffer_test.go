package logbuffer

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStuckLogHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, stuck := io.Pipe()
		var b *Buffer
		b = New(stuck, func(lines int) { _, _ = fmt.Fprintf(b, "lost %d\n", lines) })
		_, _ = io.WriteString(b, "first\n")
		synctest.Wait()
		line := strings.Repeat("x", 1023) + "\n"
		for range maxWaiting/len(line) + 7 {
			_, _ = io.WriteString(b, line)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		b.Flush(ctx)

		go func() {
			b.Flush(t.Context())
			_ = stuck.Close()
		}()
		got, _ := io.ReadAll(reader)
		if want := "first\n" + strings.Repeat(line, maxWaiting/len(line)) + "lost 7\n"; string(got) != want {
			t.Errorf("got %d bytes that end in %q, want %d", len(got), got[max(len(got)-20, 0):], len(want))
		}
	})
}
