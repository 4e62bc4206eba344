package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	catalogChannel  = "offhook_catalog"
	everyoneChannel = "offhook"
	// A silent connection is tested this often, and any one step on it may take this long.
	listenPatience = 5 * time.Second
	reloadPatience = time.Minute
)

// A Cluster is this node's link to the others that use its PostgreSQL database. With SQLite there
// are none, and it runs nothing.
type Cluster struct {
	store *Store
	url   string
	lease time.Duration
	log   *slog.Logger
	// db is a pool of its own, so that a node which is busy writing is not taken for lost.
	db        *sql.DB
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	accepting bool // in the last report; only beat uses it

	mu     sync.Mutex
	member Member // nil until Join
	peers  map[string]peer
	asked  map[string]*question // by id
}

// A Member is what a node does for its cluster.
type Member interface {
	// Report says how the node stands, twice a second.
	Report() (Report, []Playing)
	// Serve answers another node's question, on a goroutine of its own. It may emit parts first.
	Serve(ctx context.Context, question json.RawMessage, emit func(part any)) (answer any)
	// Resume reads again what other nodes may have told it while it could not listen.
	Resume(ctx context.Context) error
	// EndLost ends the calls of a node that is not running them.
	EndLost(ctx context.Context, tx Tx, node string) error
	// Regroup is called when the nodes that accept calls are no longer the same.
	Regroup()
}

func newCluster(s *Store, options Options) *Cluster {
	c := &Cluster{store: s, url: options.Database, lease: cmp.Or(options.Lease, defaultLease), log: options.Log, asked: map[string]*question{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Shared reports whether other nodes can use the database.
func (c *Cluster) Shared() bool { return c.store.postgres }

// open starts to listen, and then calls load, so that no change falls between the two.
func (c *Cluster) open(ctx context.Context, load func() error) (err error) {
	if !c.Shared() {
		return load()
	}
	if c.db, err = sql.Open("pgx", c.url); err != nil {
		return err
	}
	c.db.SetMaxOpenConns(4)
	c.db.SetMaxIdleConns(4)
	conn, err := c.subscribe(ctx)
	if err != nil {
		return err
	}
	if err := load(); err != nil {
		conn.Close(ctx)
		return err
	}
	c.running.Go(func() { c.keepListening(conn) })
	return nil
}

func nodeChannel(node string) string { return "offhook_" + Hash(node)[:32] }

func (c *Cluster) subscribe(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*listenPatience)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.url)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `LISTEN `+catalogChannel+`; LISTEN `+everyoneChannel+`; LISTEN `+nodeChannel(c.store.Node)); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

func (c *Cluster) keepListening(conn *pgx.Conn) {
	for {
		err := c.listen(conn)
		conn.Close(c.ctx)
		c.abandon(func(string) bool { return true })
		if c.ctx.Err() != nil {
			return
		}
		c.log.Warn("cannot hear the other nodes; the configuration is read again once the database answers", "error", err)
		for err != nil {
			select {
			case <-time.After(retryEvery):
				conn, err = c.resume()
			case <-c.ctx.Done():
				return
			}
		}
		c.log.Info("hearing the other nodes again")
	}
}

// resume listens again, and reads all that may have changed meanwhile.
func (c *Cluster) resume() (*pgx.Conn, error) {
	conn, err := c.subscribe(c.ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, reloadPatience)
	defer cancel()
	c.store.Catalog.changing.Lock()
	err = c.store.Catalog.reload(ctx)
	c.store.Catalog.changing.Unlock()
	if member := c.joined(); err == nil && member != nil {
		err = member.Resume(ctx)
	}
	if err != nil {
		conn.Close(ctx)
	}
	return conn, err
}

// listen handles notifications in the order of their commits, until one may have been missed.
// A question therefore finds every change to the catalog that was made before it.
func (c *Cluster) listen(conn *pgx.Conn) error {
	var arriving assembly
	for {
		quiet, cancel := context.WithTimeout(c.ctx, listenPatience)
		heard, err := conn.WaitForNotification(quiet)
		idle := quiet.Err() != nil
		cancel()
		switch {
		case err != nil && idle:
			err = c.patiently(conn.Ping)
		case err != nil:
		case heard.Channel == catalogChannel:
			err = c.patiently(func(ctx context.Context) error { return c.store.Catalog.refresh(ctx, heard.Payload) })
		default:
			if f, whole := arriving.add(heard.Payload); whole {
				c.receive(f)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (c *Cluster) patiently(step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(c.ctx, listenPatience)
	defer cancel()
	return step(ctx)
}

func (c *Cluster) joined() Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.member
}

// close tells the others that the node has stopped. Its lease still runs out, and they then take
// over whatever it could not finish.
func (c *Cluster) close() {
	c.stop()
	c.running.Wait()
	if c.db == nil {
		return
	}
	if c.joined() != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = c.db.ExecContext(ctx, `UPDATE nodes SET report = '' WHERE id = $1`, c.store.Node) // or else they see its silence
	}
	c.db.Close()
}
