package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"offhook/internal/record"
)

const (
	beatEvery    = 500 * time.Millisecond
	defaultLease = 10 * time.Second
	// A node that has been silent for this long is not waited for, though it is not lost yet.
	absentAfter = 3 * time.Second
)

// A Report is what a node tells the others of itself.
type Report struct {
	Accepting bool `json:"accepting"`
	// Lines counts voice calls by tenant/trunk. A tenant's total has no trunk.
	Lines map[string]int `json:"lines,omitempty"`
	// Registrations are those that it holds, by tenant/trunk.
	Registrations map[string]record.Registration `json:"registrations,omitempty"`
}

// Playing is as much of a reply as has been heard. It enters the timeline only if its node is lost.
type Playing struct {
	CallID string       `json:"call_id"`
	Entry  record.Entry `json:"entry"`
}

// A peer is another node, as this one has seen it.
type peer struct {
	id      string
	beat    int64
	report  Report
	stopped bool
	// silent is when its beat last changed, or when the database came back if that is later.
	silent time.Time
}

func (p peer) present() bool { return !p.stopped && time.Since(p.silent) < absentAfter }

// Join ends what the node's last run left open, and from then on keeps its lease and watches the others'.
func (c *Cluster) Join(ctx context.Context, member Member) error {
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) error {
		if c.Shared() {
			if err := tx.retire(ctx, `id = $1`, c.store.Node); err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		return member.EndLost(ctx, tx, c.store.Node)
	})
	if err != nil || !c.Shared() {
		return err
	}
	c.mu.Lock()
	c.member = member
	c.mu.Unlock()
	if err := errors.Join(member.Resume(ctx), c.beat(ctx, member, false)); err != nil {
		return err
	}
	c.running.Go(func() { c.keepLease(member) })
	return nil
}

func (c *Cluster) keepLease(member Member) {
	var closing sync.Mutex // held while a lost node's calls are being closed, which must not delay a beat
	for unbroken, last, ticks := true, time.Now(), time.Tick(beatEvery); ; {
		select {
		case <-ticks:
		case <-c.ctx.Done():
			return
		}
		err := c.patiently(func(ctx context.Context) error { return c.beat(ctx, member, unbroken) })
		// A slow beat may have waited out a stall that kept the others from theirs.
		if unbroken, last = err == nil && time.Since(last) < absentAfter, time.Now(); !unbroken {
			continue
		}
		if lost := c.peersThat(func(p peer) bool { return time.Since(p.silent) > c.lease }); len(lost) > 0 && closing.TryLock() {
			c.running.Go(func() {
				defer closing.Unlock()
				for _, p := range lost {
					c.closeLost(member, p)
				}
			})
		}
	}
}

// beat renews this node's lease and reads the others'. Unless the database has answered without a
// break, their silence says nothing, and is counted afresh.
func (c *Cluster) beat(ctx context.Context, member Member, unbroken bool) error {
	report, playing := member.Report()
	// The first count is random, so that a node which has restarted is not taken for a silent one.
	if _, err := c.db.ExecContext(ctx, `INSERT INTO nodes (id, beat, report, playing) VALUES ($1, (random() * 1e15)::bigint, $2, $3)
		ON CONFLICT (id) DO UPDATE SET beat = nodes.beat + 1, report = excluded.report, playing = excluded.playing`,
		c.store.Node, asJSON{report}, asJSON{playing}); err != nil {
		return err
	}
	read, err := rows(ctx, Reader{c.db}, func(p *peer) []any { return []any{&p.id, &p.beat, asJSON{&p.report}, &p.stopped} },
		`SELECT id, beat, report, report = '' FROM nodes WHERE id <> $1`, c.store.Node)
	if err != nil {
		return err
	}
	accepting := func(p peer) bool { return p.report.Accepting }
	before, peers := c.nodesThat(accepting), map[string]peer{}
	c.mu.Lock()
	earlier := c.peers
	for _, p := range read {
		if p.silent = time.Now(); unbroken && earlier[p.id].beat == p.beat {
			p.silent = earlier[p.id].silent
		}
		peers[p.id] = p
	}
	c.peers = peers
	c.mu.Unlock()
	c.abandon(func(node string) bool { // those that are gone, or have restarted
		beats := peers[node].beat - earlier[node].beat
		return earlier[node].id != "" && (beats < 0 || beats > 1e6)
	})
	if report.Accepting != c.accepting || !slices.Equal(before, c.nodesThat(accepting)) {
		c.accepting = report.Accepting
		member.Regroup()
	}
	return nil
}

// closeLost does what a lost node cannot. Of all who try, the one that deletes its row does it.
func (c *Cluster) closeLost(member Member, lost peer) {
	ctx, cancel := context.WithTimeout(c.ctx, reloadPatience)
	defer cancel()
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) error {
		if err := tx.retire(ctx, `id = $1 AND beat = $2`, lost.id, lost.beat); err != nil {
			return err
		}
		if err := tx.ReleaseJobs(ctx, lost.id); err != nil {
			return err
		}
		return member.EndLost(ctx, tx, lost.id)
	})
	switch {
	case err == nil && !lost.stopped:
		c.log.Warn("a node is lost; its calls have been closed and its jobs released", "node", lost.id)
	case err != nil && !errors.Is(err, ErrNotFound) && c.ctx.Err() == nil:
		c.log.Error("cannot close the calls of a lost node", "node", lost.id, "error", err)
	}
}

// retire deletes a node's row and its threads, and saves the replies that it was playing. The
// node's id is the first of args.
func (tx Tx) retire(ctx context.Context, where string, args ...any) error {
	playing, err := row(ctx, tx.Reader, singleJSON[[]Playing], `DELETE FROM nodes WHERE `+where+` RETURNING playing`, args...)
	if err != nil {
		return err
	}
	for _, p := range playing {
		// There is no place for it if the call has ended or been erased, or the reply was saved after all.
		places, err := rows(ctx, tx.Reader, single[int], `SELECT (SELECT coalesce(max(seq), -1) + 1 FROM entries WHERE call_id = $1) FROM calls
			WHERE id = $1 AND ended_at = 0 AND NOT EXISTS (SELECT 1 FROM entries WHERE call_id = $1 AND role = $2 AND at >= $3)`,
			p.CallID, p.Entry.Role, millis{&p.Entry.At})
		if len(places) > 0 {
			p.Entry.Seq = places[0]
			err = tx.SaveEntry(ctx, p.CallID, p.Entry)
		}
		if err != nil {
			return err
		}
	}
	return tx.run(ctx, `DELETE FROM threads WHERE node_id = $1`, args[0])
}

// peersThat returns the other nodes that match, in order of id.
func (c *Cluster) peersThat(match func(peer) bool) []peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	peers := slices.DeleteFunc(slices.Collect(maps.Values(c.peers)), func(p peer) bool { return !match(p) })
	slices.SortFunc(peers, func(a, b peer) int { return strings.Compare(a.id, b.id) })
	return peers
}

func (c *Cluster) nodesThat(match func(peer) bool) (ids []string) {
	for _, p := range c.peersThat(match) {
		ids = append(ids, p.id)
	}
	return ids
}

// Present reports whether another node has been heard from in the last few seconds.
func (c *Cluster) Present(node string) bool { return slices.Contains(c.nodesThat(peer.present), node) }

// Lines returns how many voice calls the other nodes last reported under a name of Report.Lines.
func (c *Cluster) Lines(name string) (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.peers {
		count += p.report.Lines[name]
	}
	return count
}

// Registration returns how a trunk's registration stands on the other node that holds it, or nil.
func (c *Cluster) Registration(trunk string) *record.Registration {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.peers {
		if registration, held := p.report.Registrations[trunk]; held {
			return &registration
		}
	}
	return nil
}

// Chosen reports whether a duty falls to this node. Every node that accepts calls ranks itself and
// the others alike (rendezvous hashing). One that does not keeps its duties only if it is alone.
func (c *Cluster) Chosen(duty string, accepting bool) bool {
	own := Hash(c.store.Node + duty)
	return len(c.peersThat(func(p peer) bool { return p.report.Accepting && (!accepting || Hash(p.id+duty) > own) })) == 0
}
