package store_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"offhook/store"
	"offhook/store/storetest"
)

func refusedWith(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestBackupRefusesWhatCouldNotBeRestored(t *testing.T) {
	options := storetest.Options(t)
	options.SecretKey = strings.Repeat("k", 32)
	storetest.Open(t, options)
	folder := t.TempDir()
	for words, asked := range map[string]store.Options{
		"pg_dump":            {DataDir: options.DataDir, Database: "postgres://127.0.0.1/offhook"},
		"no database":        {DataDir: t.TempDir()},
		"OFFHOOK_SECRET_KEY": {DataDir: options.DataDir},
		"another key":        {DataDir: options.DataDir, SecretKey: strings.Repeat("x", 32)},
	} {
		refusedWith(t, store.Backup(t.Context(), asked, filepath.Join(folder, "backup")), words)
	}
	left, err := os.ReadDir(folder)
	check(t, err)
	same(t, "files left", len(left), 0)

	path, restored := filepath.Join(folder, "backup"), storetest.Options(t)
	check(t, store.Backup(t.Context(), options, path))
	refusedWith(t, store.Backup(t.Context(), options, path), "exists already")
	check(t, store.Restore(t.Context(), path, restored.DataDir))
	storetest.Open(t, restored) // with the key that the first was only told
}

func TestRestoreRefusesAndLeavesNothing(t *testing.T) {
	options, path := storetest.Options(t), filepath.Join(t.TempDir(), "backup")
	storetest.Open(t, options)
	check(t, store.Backup(t.Context(), options, path))
	refusedWith(t, store.Restore(t.Context(), path, options.DataDir), "another node is using")
	refusedWith(t, store.Restore(t.Context(), path, filepath.Dir(path)), "is not empty")
	left, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	same(t, "files beside the backup", len(left), 1)

	whole, err := os.ReadFile(path)
	check(t, err)
	flipped := func(at int) []byte {
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x10
		return damaged
	}
	holding := func(name string) []byte {
		var file bytes.Buffer
		zipped := gzip.NewWriter(&file)
		archive := tar.NewWriter(zipped)
		check(t, errors.Join(archive.WriteHeader(&tar.Header{Name: name}), archive.Close(), zipped.Close()))
		return file.Bytes()
	}
	for name, content := range map[string][]byte{
		"empty": nil, "text": []byte("this is no archive"), "half": whole[:len(whole)/2], "no trailer": whole[:len(whole)-3],
		"a bit of data": flipped(len(whole) / 2), "a bit of the checksum": flipped(len(whole) - 6),
		"a path that leads out": holding("../../outside"), "only a key": holding("secret-key"),
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "data")
			check(t, os.WriteFile(path, content, 0o600))
			refusedWith(t, store.Restore(t.Context(), path, dir), "is damaged")
			if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the directory is left: %v", err)
			}
		})
	}
}
