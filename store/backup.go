package store

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The files of a data directory that a backup holds, besides recordings.
const (
	databaseFile  = "offhook.db"
	secretKeyFile = "secret-key"
	nodeIDFile    = "node-id"
	// APIKeyFile holds the default tenant's key, unless the node is given one.
	APIKeyFile = "api-key"
)

// Backup writes a SQLite node's data, as it is at one moment, to a new private tar.gz file. The
// node may be running. The file appears only when it is whole.
func Backup(ctx context.Context, options Options, path string) error {
	if options.Database != "" {
		return errors.New("this command is for SQLite; back up PostgreSQL with pg_dump, and keep the secret key with the dump")
	}
	if _, err := os.Stat(filepath.Join(options.DataDir, databaseFile)); err != nil {
		return fmt.Errorf("there is no database to back up; name the node's directory with --data-dir: %w", err)
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; choose a new name", path)
	}
	work, err := os.MkdirTemp(filepath.Dir(path), ".offhook-backup-")
	if err != nil {
		return fmt.Errorf("cannot write to the folder of %s: %w", path, err)
	}
	defer os.RemoveAll(work)
	recordings, err := takeSnapshot(ctx, options, work)
	if err != nil {
		return err
	}
	out, err := renameio.NewPendingFile(path, renameio.WithTempDir(work), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer out.Close()
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // only a wrong level fails
	archive := tar.NewWriter(zipped)
	if err := addFiles(ctx, archive, work, databaseFile, secretKeyFile); err != nil {
		return err
	}
	if err := addFiles(ctx, archive, options.DataDir, append([]string{nodeIDFile, APIKeyFile}, recordings...)...); err != nil {
		return err
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		return err
	}
	return out.CloseAtomicallyReplace()
}

// takeSnapshot copies the database and its key into a folder, and returns the names of the recordings that the copy knows of.
func takeSnapshot(ctx context.Context, options Options, folder string) ([]string, error) {
	if options.SecretKey == "" {
		kept, err := os.ReadFile(filepath.Join(options.DataDir, secretKeyFile))
		if err != nil {
			return nil, fmt.Errorf("a backup needs the key that encrypts secrets; set OFFHOOK_SECRET_KEY as the node has it: %w", err)
		}
		options.SecretKey = string(kept)
	}
	if err := os.WriteFile(filepath.Join(folder, secretKeyFile), []byte(options.SecretKey), 0o600); err != nil {
		return nil, err
	}
	live, err := openSQLite(readOnly(options.DataDir))
	if err != nil {
		return nil, err
	}
	defer live.Close()
	// One read transaction, which in WAL mode holds up no writer.
	if _, err := live.ExecContext(ctx, `VACUUM INTO $1`, filepath.Join(folder, databaseFile)); err != nil {
		return nil, fmt.Errorf("copying the database: %w", err)
	}
	copied, err := openSQLite(readOnly(folder))
	if err != nil {
		return nil, err
	}
	defer copied.Close()
	if err := checkKey(ctx, Reader{copied}, Options{DataDir: folder}); err != nil {
		return nil, err
	}
	names, err := rows(ctx, Reader{copied}, single[string], `SELECT call_id FROM recordings WHERE deleted = 0 AND stage IN ('writing', 'disk')`)
	for i, callID := range names {
		names[i] = recordingName(callID)
	}
	return names, err
}

func readOnly(dir string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.Join(dir, databaseFile), RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}).String()
}

// checkKey opens a database's secrets, since a backup with the wrong key would be found out too late.
func checkKey(ctx context.Context, db Reader, options Options) error {
	sealer, err := newSealer(options)
	if err != nil {
		return err
	}
	catalog := &Catalog{store: &Store{Reader: db}, sealer: sealer}
	opened := newSnapshot()
	return cmp.Or(catalog.loadTenants(ctx, opened), catalog.loadResources(ctx, opened))
}

// addFiles passes over a file that is not there: a recording may have been erased or uploaded meanwhile.
func addFiles(ctx context.Context, archive *tar.Writer, dir string, names ...string) error {
	for _, name := range names {
		if err := cmp.Or(addFile(archive, dir, name), ctx.Err()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("adding %s to the backup: %w", name, err)
		}
	}
	return nil
}

func addFile(archive *tar.Writer, dir, name string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, info.Size()) // a live call's recording goes on growing
	return err
}
