package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

// once runs create, unless a request with the same Idempotency-Key has made a call already, and
// returns the call's id. create passes its call to created, which stores it.
func (m *Manager) once(ctx context.Context, tenant, key string, request any, create func(created func(*Call) error) error) (id string, err error) {
	repeat := store.Repeat{Tenant: tenant, Key: key}
	if key != "" {
		body, err := json.Marshal(request)
		if err != nil {
			return "", err
		}
		repeat.Fingerprint = store.Hash(fmt.Sprintf("%T %s", request, body))
		defer m.requests.lock(tenant + " " + key)()
		if id, err := m.repeated(ctx, repeat); id != "" || err != nil {
			return id, err
		}
	}
	if err := counted(m.attempt(tenant, nil)); err != nil {
		return "", err
	}
	err = create(func(c *Call) error {
		id, repeat.CallID = c.id, c.id
		call := c.snapshot()
		return m.Store.Write(ctx, func(ctx context.Context, tx store.Tx) error {
			if key != "" {
				if saved, err := tx.SaveRepeat(ctx, repeat); err != nil {
					return err
				} else if !saved {
					return fmt.Errorf("%w: another node is serving a request with this Idempotency-Key; send it again", store.ErrConflict)
				}
			}
			if _, err := tx.SaveCall(ctx, &call); err != nil || c.enqueue == nil {
				return err
			}
			return c.enqueue(ctx, tx)
		})
	})
	return id, err
}

// repeated returns what an earlier request with the key got, if there was one.
func (m *Manager) repeated(ctx context.Context, repeat store.Repeat) (id string, err error) {
	earlier, found, err := m.Store.Repeated(ctx, repeat.Tenant, repeat.Key)
	if !found {
		return "", err
	}
	if earlier.Fingerprint != repeat.Fingerprint {
		return "", configs.Invalid("header.Idempotency-Key", "was used for a different request; use a new key for each call")
	}
	if err := m.Store.Queue.Sync(ctx); err != nil {
		return "", err
	}
	call, err := m.Store.CallSummary(ctx, repeat.Tenant, earlier.CallID)
	if reason, refused := strings.CutPrefix(call.EndDetail, ErrRefused.Error()); refused && call.EndReason == record.Rejected {
		return "", fmt.Errorf("%w%s", ErrRefused, reason)
	}
	return earlier.CallID, err
}

// admitRequest takes a registered call that the API asked for through admission, and stores it.
// If that fails, the call is finished.
func (c *Call) admitRequest(created func(*Call) error) (err error) {
	defer func() {
		if err != nil {
			c.end(record.Rejected, err.Error())
			c.finish()
		}
	}()
	if hook := c.hook(); hook != nil {
		err = counted(c.admit(hook))
	}
	if err != nil && !errors.Is(err, ErrRefused) {
		return err // its key is not kept, so that the request can be tried again
	}
	c.admitted = true
	if c.bind(c.publishedOrStandIn()); err == nil {
		c.warmUnlessQueued()
	}
	switch {
	case err != nil:
		c.enqueue = nil
	case c.enqueue != nil && len(c.record.Timeline) > 0:
		// Whoever claims the call carries on from its stored timeline.
		if err := c.m.Store.Queue.Sync(c.ctx); err != nil {
			return err
		}
	}
	if unsaved := created(c); unsaved != nil {
		return unsaved
	}
	return err
}

// A keyedLock is a mutex for each key that is in use.
type keyedLock struct{ held sync.Map }

func (k *keyedLock) lock(key string) (unlock func()) {
	mine := make(chan struct{})
	for {
		theirs, taken := k.held.LoadOrStore(key, mine)
		if !taken {
			return func() {
				k.held.Delete(key)
				close(mine)
			}
		}
		<-theirs.(chan struct{})
	}
}
