// Package store keeps a node's data in SQLite or PostgreSQL, with one set of queries for both.
// Calls never wait on it: they read configuration from the Catalog in memory, and write through
// the Queue.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "github.com/jackc/pgx/v5/stdlib" // the PostgreSQL driver
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
)

// Options say where a store is.
type Options struct {
	DataDir   string
	Database  string // a PostgreSQL URL, or empty for SQLite
	SecretKey string // empty for the one in DataDir
	Log       *slog.Logger
	Lease     time.Duration // how long another node may be silent before it is lost; 0 for the usual
}

// A Store is an open database.
type Store struct {
	Reader
	Catalog *Catalog
	Queue   *Queue
	Cluster *Cluster
	// Node names this data directory's node, the same at every start.
	Node string

	read, write *sql.DB
	jobs        *river.Client[*sql.Tx] // it runs none
	postgres    bool
	dataDir     string
	lock        *flock.Flock
}

// Open opens the store, creating and migrating it as needed.
func Open(ctx context.Context, options Options) (_ *Store, err error) {
	s := &Store{dataDir: options.DataDir, postgres: options.Database != ""}
	defer func() {
		if err != nil {
			s.release()
		}
	}()
	if s.lock, err = lockDir(options.DataDir); err != nil {
		return nil, err
	}
	if s.Node, err = nodeID(options.DataDir); err != nil {
		return nil, err
	}
	if err := s.connect(ctx, options); err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		return nil, fmt.Errorf("preparing the database: %w", err)
	}
	s.Reader = Reader{s.read}
	if s.jobs, err = river.NewClient(s.JobDriver(), &river.Config{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	sealer, err := newSealer(options)
	if err != nil {
		return nil, err
	}
	s.Cluster = newCluster(s, options)
	err = s.Cluster.open(ctx, func() (err error) {
		s.Catalog, err = loadCatalog(ctx, s, sealer)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.Queue = startQueue(s.Write, probeWrite, options.Log)
	return s, nil
}

func (s *Store) connect(ctx context.Context, options Options) (err error) {
	if s.postgres {
		if !strings.HasPrefix(options.Database, "postgres://") && !strings.HasPrefix(options.Database, "postgresql://") {
			return errors.New("--database must be a URL such as postgres://user:password@host/name; leave it out for SQLite")
		}
		if s.write, err = sql.Open("pgx", options.Database); err == nil {
			s.read = s.write
			s.write.SetMaxOpenConns(16)
			s.write.SetMaxIdleConns(16)
			err = s.write.PingContext(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot reach PostgreSQL; check --database and that the server is up: %w", err)
		}
		return nil
	}
	// secure_delete overwrites what is erased. In WAL mode, NORMAL never corrupts the file.
	file := url.URL{Scheme: "file", OmitHost: true, Path: filepath.Join(options.DataDir, databaseFile), RawQuery: "_pragma=busy_timeout(10000)"}
	// A checkpoint waits for the disk, which on one core can hold up the media clock, so they are made rare.
	if s.write, err = openSQLite(file.String() + "&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=wal_autocheckpoint(8000)&_pragma=secure_delete(ON)&_txlock=immediate"); err != nil {
		return err
	}
	s.write.SetMaxOpenConns(1)
	if s.read, err = openSQLite(file.String() + "&_pragma=query_only(ON)"); err != nil {
		return err
	}
	s.read.SetMaxOpenConns(4)
	s.read.SetMaxIdleConns(4)
	return nil
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	dialect, other := goose.DialectSQLite3, "*.postgres.sql"
	if s.postgres {
		dialect, other = goose.DialectPostgres, "*.sqlite.sql"
		unlock, err := s.lockMigrations(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	foreign, err := fs.Glob(files, other)
	if err != nil {
		return err
	}
	schema, err := goose.NewProvider(dialect, s.write, files, goose.WithExcludeNames(foreign))
	if err != nil {
		return err
	}
	if _, err := schema.Up(ctx); err != nil {
		return err
	}
	jobs, err := rivermigrate.New(s.JobDriver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = jobs.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// lockMigrations keeps nodes that start together from migrating at once.
func (s *Store) lockMigrations(ctx context.Context) (unlock func(), err error) {
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return nil, err
	}
	conn, err := s.write.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if err := locker.SessionLock(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return func() {
		_ = locker.SessionUnlock(ctx, conn) // it fails only with the session, which frees the lock
		conn.Close()
	}, nil
}

// Kind names the database.
func (s *Store) Kind() string {
	if s.postgres {
		return "postgres"
	}
	return "sqlite"
}

// JobDriver lets River keep its jobs in this database.
func (s *Store) JobDriver() riverdriver.Driver[*sql.Tx] {
	if s.postgres {
		return riverdatabasesql.New(s.write)
	}
	return riversqlite.New(s.write)
}

// A Tx is a transaction that writes.
type Tx struct {
	Reader
	SQL *sql.Tx

	writer   writer
	jobs     *[]river.InsertManyParams
	postgres bool
}

// Write runs change in a transaction, and waits for it. Calls use the Queue.
func (s *Store) Write(ctx context.Context, change Change) error {
	tx, err := s.write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	var runner writer = &gathered{Tx: tx}
	if !s.postgres {
		runner = direct{tx}
	}
	var jobs []river.InsertManyParams
	if err := change(ctx, Tx{Reader{runner}, tx, runner, &jobs, s.postgres}); err != nil {
		return err
	}
	if err := runner.flush(ctx); err != nil {
		return err
	}
	if jobs != nil {
		if _, err := s.jobs.InsertManyFastTx(ctx, tx, jobs); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Close writes what is queued, for as long as ctx allows, and closes the database.
func (s *Store) Close(ctx context.Context) error {
	err := s.Queue.close(ctx)
	s.release()
	return err
}

func (s *Store) release() {
	if s.Cluster != nil {
		s.Cluster.close()
	}
	for _, db := range []*sql.DB{s.read, s.write} {
		if db != nil {
			db.Close()
		}
	}
	if s.lock != nil {
		s.lock.Close()
	}
}
