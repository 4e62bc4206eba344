package deepgram

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"offhook/agent/provider"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	key       = "dg-secret"
	handshake = 150 * time.Millisecond
	latency   = 100 * time.Millisecond
)

// A fake is Deepgram in memory and in virtual time. It fails the test on a breach of the
// documented protocol. Its voice's audio is the text that it was given.
type fake struct {
	t        *testing.T
	accepted chan net.Conn
	settings provider.Settings
	silent   atomic.Bool // all that the server sends is lost

	mu       sync.Mutex
	sessions []*session
	stalls   int // how many Flushes to come are ignored, with their text
}

type session struct {
	conn   *websocket.Conn
	query  url.Values
	silent *atomic.Bool
	log    []string // the types of the messages, and the audio
	closed bool
}

type lossyConn struct {
	net.Conn
	silent *atomic.Bool
}

func (c lossyConn) Write(data []byte) (int, error) {
	if c.silent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func withFake(t *testing.T, test func(*testing.T, *fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{t: t, accepted: make(chan net.Conn)}
		transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			f.accepted <- lossyConn{server, &f.silent}
			return client, nil
		}}
		f.settings = provider.Settings{BaseURL: "http://deepgram.test/", APIKey: key, Client: &http.Client{Transport: transport}}
		server := &http.Server{Handler: f}
		go server.Serve(f)
		t.Cleanup(func() {
			time.Sleep(4 * time.Minute)
			if open := f.open(); len(open) > 0 {
				t.Errorf("%d sockets outlived their use", len(open))
			}
			server.Close()
		})
		test(t, f)
	})
}

func (f *fake) Accept() (net.Conn, error) {
	if conn, ok := <-f.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (f *fake) Close() error   { close(f.accepted); return nil }
func (f *fake) Addr() net.Addr { return &net.TCPAddr{} }

func (f *fake) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fake) open() (open []*session) {
	synctest.Wait()
	f.locked(func() {
		for _, s := range f.sessions {
			if !s.closed {
				open = append(open, s)
			}
		}
	})
	return open
}

func (f *fake) cut() {
	for _, s := range f.open() {
		s.conn.CloseNow()
	}
}

func (f *fake) log(s *session) (log string) {
	synctest.Wait()
	f.locked(func() { log = strings.Join(s.log, " ") })
	return log
}

func (s *session) send(message string) {
	s.conn.Write(context.Background(), websocket.MessageText, []byte(message))
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(handshake)
	if token := r.Header.Get("Authorization"); token != "Token "+key {
		w.Header().Set("dg-error", "Invalid credentials: "+token)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	s := &session{conn: conn, query: r.URL.Query(), silent: &f.silent}
	f.locked(func() { f.sessions = append(f.sessions, s) })
	defer f.locked(func() { s.closed = true })
	switch r.URL.Path {
	case "/v1/listen":
		f.listen(s)
	case "/v1/speak":
		f.speak(s)
	}
}

func (f *fake) read(s *session) (message control, ok bool) {
	kind, data, err := s.conn.Read(context.Background())
	if err != nil {
		return message, false
	}
	if kind == websocket.MessageBinary {
		message.Type = string(data)
	} else if err := json.Unmarshal(data, &message); err != nil {
		f.t.Error(err)
	}
	if message.Type == "" {
		f.t.Error("an empty frame closes the stream")
	}
	f.locked(func() { s.log = append(s.log, message.Type) })
	return message, true
}

func (f *fake) listen(s *session) {
	for last := time.Now(); ; last = time.Now() {
		if _, ok := f.read(s); !ok {
			return
		}
		if time.Since(last) >= 10*time.Second {
			f.t.Error("10 s without audio or KeepAlive")
		}
	}
}

// speak is silent until a Flush, and does not stop what it has begun at a Clear.
func (f *fake) speak(s *session) {
	jobs := make(chan func(), 100)
	defer close(jobs)
	go func() {
		s.send(`{"type":"Metadata"}`)
		for job := range jobs {
			job()
		}
	}()
	var text string
	var flushes []time.Time
	for opened := time.Now(); ; {
		message, ok := f.read(s)
		if !ok {
			return
		}
		if time.Since(opened) > time.Hour {
			f.t.Error("a socket was used for over an hour")
		}
		switch message.Type {
		case "Speak":
			if text += message.Text; utf8.RuneCountInString(message.Text) > 2000 {
				f.t.Error("over 2000 characters in a message")
			}
		case "Clear":
			text = ""
			jobs <- func() { s.send(`{"type":"Cleared"}`) }
		case "Flush":
			if flushes = append(flushes, time.Now()); len(flushes) > 20 && time.Since(flushes[len(flushes)-21]) < time.Minute {
				f.t.Error("over 20 flushes in a minute")
			}
			var stalled bool
			f.locked(func() { stalled, f.stalls = f.stalls > 0, f.stalls-1 })
			if sound, due := []byte(text), time.Now().Add(latency); !stalled {
				jobs <- func() { s.play(sound, due) }
			}
			text = ""
		}
	}
}

func (s *session) play(sound []byte, due time.Time) {
	time.Sleep(time.Until(due))
	for ; len(sound) > 0; sound = sound[min(5, len(sound)):] {
		s.conn.Write(context.Background(), websocket.MessageBinary, sound[:min(5, len(sound))])
	}
	s.send(`{"type":"Flushed"}`)
}
