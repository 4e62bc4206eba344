package chat

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
)

var (
	errEffort   = errors.New("its reasoning setting was not accepted")
	aboutEffort = regexp.MustCompile(`(?i)reasoning|thinking|\beffort\b|\bthink value|chat_template_kwargs`)
)

// Efforts finds the least reasoning that a model allows, since a caller waits in silence for all
// of it. Which settings a model takes changes with each release, so the server is the judge.
type Efforts[T any] struct {
	// Settings are in order of preference. The last is one that every server takes.
	Settings []T
	accepted atomic.Int32
}

// Try calls send with one setting after another for as long as it returns an error from
// RefusedEffort. Later requests start from the one that worked.
func (e *Efforts[T]) Try(send func(T) error) error {
	for i := e.accepted.Load(); ; i++ {
		err := send(e.Settings[i])
		if err == nil {
			e.accepted.Store(i)
		}
		if !errors.Is(err, errEffort) || int(i) == len(e.Settings)-1 {
			return err
		}
	}
}

// RefusedEffort returns an error if a failure is about a reasoning setting, and otherwise nil.
func RefusedEffort(service provider.Service, f httpapi.Failure) error {
	invalid := f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity
	if !invalid || !aboutEffort.Match(f.Body) {
		return nil
	}
	return fmt.Errorf("%s %w the request, because %w (%s); use another model", service.Name, provider.ErrRefused, errEffort, service.Quote(f.Said))
}
