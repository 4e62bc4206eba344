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
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

var recordingInBackup = regexp.MustCompile(`^` + recordingsFolder + `/\w{1,100}\.wav$`)

// Restore fills a new or empty data directory from a backup. If it fails, it leaves nothing.
func Restore(ctx context.Context, path, dir string) (err error) {
	backup, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	defer backup.Close()
	before, absent := os.ReadDir(dir)
	lock, err := lockDir(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer func() {
		if !slices.ContainsFunc(before, func(e fs.DirEntry) bool { return e.Name() == filepath.Base(lock.Path()) }) {
			os.Remove(lock.Path())
		}
		if err != nil && errors.Is(absent, fs.ErrNotExist) {
			os.Remove(dir)
		}
	}()
	held, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range held {
		if name := entry.Name(); name != filepath.Base(lock.Path()) && name != "lost+found" { // a new volume has that
			return fmt.Errorf("%s is not empty (it holds %s); move it aside, or choose another --data-dir", dir, name)
		}
	}
	work, err := os.MkdirTemp(dir, ".restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := unpack(ctx, backup, work); err != nil {
		if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk || ctx.Err() != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		return fmt.Errorf("%s is damaged, or was not made by offhook backup; nothing was restored: %w", path, err)
	}
	// The database goes last, so that it is never there without its key.
	for _, name := range []string{recordingsFolder, APIKeyFile, nodeIDFile, secretKeyFile, databaseFile} {
		if err := os.Rename(filepath.Join(work, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func unpack(ctx context.Context, backup io.Reader, folder string) error {
	zipped, err := gzip.NewReader(backup)
	if err != nil {
		return err
	}
	lacking := []string{databaseFile, secretKeyFile, nodeIDFile}
	known := append([]string{APIKeyFile}, lacking...)
	for archive := tar.NewReader(zipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || !slices.Contains(known, header.Name) && !recordingInBackup.MatchString(header.Name) {
			return fmt.Errorf("it holds %.100q", header.Name)
		}
		if err := writePrivate(filepath.Join(folder, header.Name), archive); err != nil {
			return err
		}
		lacking = slices.DeleteFunc(lacking, func(name string) bool { return name == header.Name })
	}
	if len(lacking) > 0 {
		return fmt.Errorf("it lacks %s", lacking[0])
	}
	_, err = io.Copy(io.Discard, zipped) // the checksum is at the very end
	return err
}

func writePrivate(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
