package store

import "context"

// ClaimThread gives a text thread to a call on this node, unless another node has a window open
// on it. It returns the node that has the thread.
func (c *Cluster) ClaimThread(ctx context.Context, thread, callID string) (node string, err error) {
	return row(ctx, Reader{c.db}, single[string], `INSERT INTO threads (id, node_id, call_id) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET call_id = CASE threads.node_id WHEN $2 THEN $3 ELSE threads.call_id END RETURNING node_id`,
		thread, c.store.Node, callID)
}

// ReleaseThread lets any node open a thread's next window.
func (tx Tx) ReleaseThread(ctx context.Context, thread, callID string) error {
	return tx.run(ctx, `DELETE FROM threads WHERE id = $1 AND call_id = $2`, thread, callID)
}
