// Package fallback makes one recogniser, model or voice out of several, each of which takes over
// when those before it fail. A composite belongs to one call; a Health is shared by all.
package fallback

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"offhook/agent/provider"
)

var errStalled = errors.New("it stopped answering")

// A Member is one adapter in a chain.
type Member[T any] struct {
	Name    string // for the timeline
	Adapter T
	Health  *Health
	// Patience is how long it may owe an answer before it counts as stalled.
	Patience time.Duration
}

// inOrder returns the members that work, and then those that are down, as a last hope.
func inOrder[T any](members []Member[T]) []Member[T] {
	var up, down []Member[T]
	for _, m := range members {
		if m.Health.Outage() == nil {
			up = append(up, m)
		} else {
			down = append(down, m)
		}
	}
	return append(up, down...)
}

// failures are why each member that was tried did not serve.
type failures []error

func (f *failures) add(name string, err error) { *f = append(*f, fmt.Errorf("%s: %w", name, err)) }

func (f failures) Error() string {
	texts := make([]string, len(f))
	for i, err := range f {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}

// Is matches a refusal only if all refused, since otherwise another try may work.
func (f failures) Is(target error) bool {
	matches := 0
	for _, err := range f {
		if errors.Is(err, target) {
			matches++
		}
	}
	return matches == len(f) || matches > 0 && !errors.Is(target, provider.ErrRefused)
}
