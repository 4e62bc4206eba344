// Package download keeps pinned files in a folder, fetching those that are missing.
package download

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	attempts   = 4
	stallLimit = time.Minute
	lockPoll   = 100 * time.Millisecond
)

// errBroken marks a failure that another attempt may get past.
var errBroken = errors.New("the transfer broke")

// A File is one exact version of something on the web.
type File struct {
	Name   string // its slash-separated path in the cache
	URL    string
	SHA256 string
	Size   int64
}

// A Cache is a folder of files. Any number of goroutines and processes may share one.
type Cache struct {
	Dir      string
	Progress io.Writer    // gets a line now and then while a file is fetched; may be nil
	Client   *http.Client // nil for the default client
}

// Get returns the path of file, after fetching it if it is missing. A file that is already there
// is checked too, since the user may have put it there.
func (c Cache) Get(ctx context.Context, file File) (string, error) {
	path := filepath.Join(c.Dir, filepath.FromSlash(file.Name))
	switch err := verify(path, file); {
	case err == nil:
		return path, nil
	case !errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w; delete it to have it downloaded again", path, err)
	}
	err := create(ctx, path, func(part string) error { return c.fetch(ctx, file, part) })
	if err != nil {
		return "", fmt.Errorf("download %s: %w; try again, or put that file at %s", file.URL, err, path)
	}
	return path, nil
}

// create has fill write a file under a temporary name and moves it to path, unless another
// process gets there first.
func create(ctx context.Context, path string, fill func(part string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := fill(path + ".part"); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

// fetch completes part and checks it.
func (c Cache) fetch(ctx context.Context, file File, part string) error {
	err := c.resume(ctx, file, part)
	for try := 1; try < attempts && errors.Is(err, errBroken); try++ {
		select {
		case <-time.After(time.Duration(try-1) * time.Second):
			err = c.resume(ctx, file, part)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	if err := verify(part, file); err != nil {
		return errors.Join(err, os.Remove(part))
	}
	return nil
}

// resume appends to part whatever it lacks.
func (c Cache) resume(ctx context.Context, file File, part string) (err error) {
	out, err := os.OpenFile(filepath.Clean(part), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	have, err := out.Seek(0, io.SeekEnd)
	if err != nil || have >= file.Size {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("no data for %s", stallLimit)) })
	defer stall.Stop()

	response, err := c.request(ctx, file.URL, have)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK { // The server ignored the range, if there was one.
		have = 0
		if err := out.Truncate(0); err != nil {
			return err
		}
	}
	meter := &meter{out: c.Progress, file: file, have: have, alive: func() { stall.Reset(stallLimit) }}
	if _, err := io.CopyN(io.MultiWriter(out, meter), response.Body, file.Size-have); err != nil {
		return fmt.Errorf("%w: %w", errBroken, err)
	}
	return out.Sync()
}

// request asks for url from the given byte on.
func (c Cache) request(ctx context.Context, url string, from int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	client := c.Client
	if client == nil {
		client = http.DefaultClient
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBroken, err)
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil
	}
	_ = response.Body.Close()
	err = fmt.Errorf("the server answered %s", response.Status)
	if response.StatusCode >= http.StatusInternalServerError {
		err = fmt.Errorf("%w: %w", errBroken, err)
	}
	return nil, err
}

func verify(path string, file File) error {
	in, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err
	}
	defer in.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, in); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != file.SHA256 {
		return fmt.Errorf("its SHA-256 is %s, not %s", sum, file.SHA256)
	}
	return nil
}
