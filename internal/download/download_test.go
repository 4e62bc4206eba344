package download

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var content = bytes.Repeat([]byte("0123456789"), 10000)

// serve pins data at a server, and returns a way to list the Range header of each request so far.
// first, if not nil, answers the first request.
func serve(t *testing.T, data []byte, first http.HandlerFunc) (File, func() []string) {
	var mu sync.Mutex
	var ranges []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		ranges = append(ranges, r.Header.Get("Range"))
		count := len(ranges)
		mu.Unlock()
		if count == 1 && first != nil {
			first(w, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	t.Cleanup(server.Close)
	file := File{Name: "maker/file", URL: server.URL, SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Size: int64(len(data))}
	return file, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(ranges)
	}
}

func wantContent(t *testing.T, path string, err error) {
	t.Helper()
	if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes and error %v", len(got), err)
	}
}

func place(t *testing.T, cache Cache, name string, data []byte) {
	t.Helper()
	path := filepath.Join(cache.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestManyGettersDownloadOnce(t *testing.T) {
	file, requests := serve(t, content, nil)
	var progress strings.Builder
	cache := Cache{Dir: t.TempDir(), Progress: &progress}
	var getters sync.WaitGroup
	for range 4 {
		getters.Go(func() {
			path, err := cache.Get(t.Context(), file)
			wantContent(t, path, err)
		})
	}
	getters.Wait()
	if len(requests()) != 1 || !strings.Contains(progress.String(), "maker/file: 100%") {
		t.Errorf("requests %q, progress %q", requests(), progress.String())
	}
}

func TestResumesABrokenTransfer(t *testing.T) {
	file, requests := serve(t, content, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content[:30000]) })
	path, err := Cache{Dir: t.TempDir()}.Get(t.Context(), file)
	wantContent(t, path, err)
	if !slices.Equal(requests(), []string{"", "bytes=30000-"}) {
		t.Errorf("requests %q", requests())
	}
}

func TestStartsOverIfTheServerIgnoresRanges(t *testing.T) {
	file, _ := serve(t, content, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) })
	cache := Cache{Dir: t.TempDir()}
	place(t, cache, file.Name+".part", content[:33])
	path, err := cache.Get(t.Context(), file)
	wantContent(t, path, err)
}

func TestKeepsNothingFromAFailure(t *testing.T) {
	for cause, first := range map[string]http.HandlerFunc{
		"SHA-256": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, len(content))) },
		"404":     http.NotFound,
	} {
		file, _ := serve(t, content, first)
		cache := Cache{Dir: t.TempDir()}
		if _, err := cache.Get(t.Context(), file); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
		path, err := cache.Get(t.Context(), file)
		wantContent(t, path, err)
	}
}

func TestChecksAFileThatIsThereWithoutTheNetwork(t *testing.T) {
	file, requests := serve(t, content, nil)
	cache := Cache{Dir: t.TempDir()}
	place(t, cache, file.Name, content[1:])
	if _, err := cache.Get(t.Context(), file); err == nil || !strings.Contains(err.Error(), "delete it") {
		t.Errorf("got %v", err)
	}
	place(t, cache, file.Name, content)
	path, err := cache.Get(t.Context(), file)
	wantContent(t, path, err)
	if len(requests()) > 0 {
		t.Errorf("requests %q", requests())
	}
}

func TestUnpacksAMember(t *testing.T) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	member, _ := writer.Create("package/lib.so")
	_, _ = member.Write(content)
	_ = writer.Close()
	file, _ := serve(t, archive.Bytes(), nil)
	cache := Cache{Dir: t.TempDir()}
	path, err := cache.Member(t.Context(), file, "package/lib.so")
	wantContent(t, path, err)
	if _, err := cache.Member(t.Context(), file, "package/absent.so"); err == nil {
		t.Error("unpacked a member that is not there")
	}
}
