package download

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
)

const progressEvery = 2 * time.Second

// A meter counts a file's bytes as they arrive. It reports in whole lines, which stay readable in
// a log and beside other downloads.
type meter struct {
	out      io.Writer
	file     File
	have     int64
	reported time.Time
	alive    func()
}

func (m *meter) Write(data []byte) (int, error) {
	m.alive()
	m.have += int64(len(data))
	if m.out != nil && (m.have == m.file.Size || time.Since(m.reported) >= progressEvery) {
		m.reported = time.Now()
		_, _ = fmt.Fprintf(m.out, "Downloading %s: %d%% of %s\n", m.file.Name, m.have*100/m.file.Size, humanize.Bytes(uint64(m.file.Size)))
	}
	return len(data), nil
}
