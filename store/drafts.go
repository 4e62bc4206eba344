package store

import (
	"context"

	"offhook/configs"
)

// EditDraft stores the new draft that edit makes from an agent's, which it must not change.
// No other change on this node comes between the two.
func (c *Catalog) EditDraft(ctx context.Context, tenant, id string, edit func(*configs.Agent) (*configs.Agent, error)) (*configs.Agent, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	draft := Get[*configs.Agent](c, tenant, id)
	if draft == nil {
		return nil, ErrNotFound
	}
	next, err := edit(draft)
	if err != nil {
		return nil, err
	}
	return next, c.put(ctx, tenant, id, next)
}
