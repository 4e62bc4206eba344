package bench

import (
	"fmt"
	"io"
	"time"
)

// A Progress shows how a run is going. The zero Progress shows nothing.
type Progress struct {
	To       io.Writer
	Terminal bool // one line is rewritten, in place of a new one every few seconds

	heading string
}

const (
	plainInterval = 5 * time.Second
	// A line that wrapped could not be rewritten, so wrapping is off while it is written.
	rewriteLine = "\r\x1b[K\x1b[?7l%s\x1b[?7h"
)

// show gives the state after some whole seconds of a load.
func (p Progress) show(elapsed time.Duration, state string) {
	line := fmt.Sprintf("%s%3.0f s  %s", p.heading, elapsed.Seconds(), state)
	if p.Terminal {
		p.printf(rewriteLine, line)
	} else if elapsed.Round(time.Second)%plainInterval == 0 {
		p.printf("%s\n", line)
	}
}

// note prints a line that stays.
func (p Progress) note(format string, values ...any) {
	p.clear()
	p.printf(format+"\n", values...)
}

func (p Progress) clear() {
	if p.Terminal {
		p.printf(rewriteLine, "")
	}
}

func (p Progress) printf(format string, values ...any) {
	if p.To != nil {
		_, _ = fmt.Fprintf(p.To, format, values...)
	}
}
