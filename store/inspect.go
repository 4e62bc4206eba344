package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"
)

// Why a database that is in order cannot be inspected.
var (
	ErrEmpty  = errors.New("it is not set up yet; the node's first start does that")
	ErrBehind = errors.New("it is from an earlier version; the node's next start migrates it")
)

// InUse reports whether a node is running in a data directory.
func InUse(dir string) (bool, error) {
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !free, err
}

// Inspect reads a stopped node's configuration, which cannot then be changed. Unlike Open, it
// makes no database or key, runs no migration and joins no cluster.
func Inspect(ctx context.Context, options Options) (*Catalog, error) {
	s := &Store{dataDir: options.DataDir, postgres: options.Database != ""}
	defer s.release()
	if _, err := os.Stat(filepath.Join(options.DataDir, databaseFile)); !s.postgres && errors.Is(err, fs.ErrNotExist) {
		return nil, ErrEmpty
	}
	if err := s.connect(ctx, options); err != nil {
		return nil, err
	}
	s.Reader = Reader{s.read}
	if err := s.checkMigrated(ctx); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(options.DataDir, secretKeyFile)); err != nil && strings.TrimSpace(options.SecretKey) == "" {
		return nil, fmt.Errorf("there is no key for its secrets; set OFFHOOK_SECRET_KEY to the one that first used it: %w", err)
	}
	sealer, err := newSealer(options)
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{store: s, sealer: sealer, changed: make(chan struct{})}
	return catalog, catalog.reload(ctx)
}

func (s *Store) checkMigrated(ctx context.Context) error {
	const undefinedTable = "42P01"
	var applied int64
	err := s.read.QueryRowContext(ctx, "SELECT max(version_id) FROM "+goose.DefaultTablename).Scan(&applied)
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok && pg.Code == undefinedTable {
		return ErrEmpty
	} else if err != nil {
		return fmt.Errorf("cannot read it; check its permissions, or restore a backup: %w", err)
	}
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		version, _ := goose.NumericComponent(file.Name())
		name := strings.Split(file.Name(), ".")
		return version > applied && (len(name) == 2 || name[1] == s.Kind())
	}) {
		return ErrBehind
	}
	return nil
}
