package agent

import (
	"iter"
	"slices"
	"sync"
)

const pageSize = 2048 // a whole number of samples

type page [pageSize]byte

// A turn needs ten times the audio that the wait for one does, so calls share the pages.
var pages = sync.Pool{New: func() any { return new(page) }}

// A tape is the latest part of a call's audio. Its offsets count bytes from the start of the call.
type tape struct {
	pages      []*page // the first holds start
	start, end int
}

func (t *tape) add(frame []byte) {
	for len(frame) > 0 {
		at := t.end % pageSize
		if at == 0 {
			t.pages = append(t.pages, pages.Get().(*page))
		}
		copied := copy(t.pages[len(t.pages)-1][at:], frame)
		frame, t.end = frame[copied:], t.end+copied
	}
}

// between yields what it still has of a span, in parts that are valid until the next trim.
func (t *tape) between(from, to int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for from = max(from, t.start); from < to; {
			at := from % pageSize
			part := t.pages[from/pageSize-t.start/pageSize][at:min(at+to-from, pageSize)]
			if from += len(part); !yield(part) {
				return
			}
		}
	}
}

// trim lets go of the audio before an offset.
func (t *tape) trim(from int) {
	from = max(from, t.start)
	spare := from/pageSize - t.start/pageSize
	for _, p := range t.pages[:spare] {
		pages.Put(p)
	}
	t.pages, t.start = slices.Delete(t.pages, 0, spare), from
}
