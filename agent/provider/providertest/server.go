package providertest

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"offhook/agent/provider"
)

// What every Server takes as a key and a voice, and how long it takes to answer a request and to begin speech.
const (
	SpeechKey = "right-secret"
	VoiceID   = "known"
	Handshake = 150 * time.Millisecond
	Latency   = 100 * time.Millisecond
)

// A Fake answers one request as a speech provider would, and fails the test on a breach of that
// provider's documented limits.
type Fake func(s *Server, w http.ResponseWriter, r *http.Request)

// A Server runs a Fake in memory and in virtual time.
type Server struct {
	T        *testing.T
	Settings provider.Settings
	// Mute, while set, asks the Fake to keep its connections and give no results.
	Mute atomic.Bool

	lossy    atomic.Bool // all that the server sends is lost
	accepted chan net.Conn
	mu       sync.Mutex
	conns    []net.Conn
	peers    []*Peer
}

// WithServer runs a test in virtual time, and checks that it leaves no socket or goroutine behind.
func WithServer(t *testing.T, fake Fake, test func(*testing.T, *Server)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &Server{T: t, accepted: make(chan net.Conn)}
		transport := &http.Transport{DisableKeepAlives: true, DialContext: s.dial}
		s.Settings = provider.Settings{BaseURL: "http://provider.test", APIKey: SpeechKey, Voice: VoiceID, Client: &http.Client{Transport: transport}}
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(Handshake)
			fake(s, w, r)
		})}
		go server.Serve(pipeListener(s.accepted)) //nolint:errcheck // it ends with the test
		t.Cleanup(func() {
			time.Sleep(4 * time.Minute)
			if open := s.Peers(); len(open) > 0 {
				t.Errorf("%d sockets outlived their use", len(open))
			}
			_ = server.Close()
		})
		test(t, s)
	})
}

// liveSettings returns the settings for the real service, or skips the test unless it is asked for.
func liveSettings(t *testing.T, keyVariable string) provider.Settings {
	t.Helper()
	if os.Getenv("OFFHOOK_TEST_LIVE") != "1" || os.Getenv(keyVariable) == "" {
		t.Skipf("set OFFHOOK_TEST_LIVE=1 and %s to use the real service", keyVariable)
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}}
	return provider.Settings{APIKey: os.Getenv(keyVariable), Client: client}
}

func (s *Server) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	s.mu.Lock()
	s.conns = append(s.conns, server)
	s.mu.Unlock()
	s.accepted <- lossyConn{server, &s.lossy}
	return client, nil
}

// Cut breaks every connection.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_ = conn.Close()
	}
	s.conns = nil
}

// Peers returns the open WebSockets, once everything has come to rest.
func (s *Server) Peers() []*Peer {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.peers)
}

// Upgrade serves a WebSocket until serve returns.
func (s *Server) Upgrade(w http.ResponseWriter, r *http.Request, serve func(*Peer)) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	conn.SetReadLimit(-1)
	p := &Peer{Request: r, t: s.T, conn: conn, jobs: make(chan func(), 4096)}
	s.mu.Lock()
	s.peers = append(s.peers, p)
	s.mu.Unlock()
	go func() {
		for job := range p.jobs {
			job()
		}
	}()
	serve(p)
	close(p.jobs)
	_ = conn.CloseNow()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers = slices.DeleteFunc(s.peers, func(other *Peer) bool { return other == p })
}

// A Peer is the provider's end of a WebSocket. What it sends to a client that has left is dropped.
type Peer struct {
	Request *http.Request

	t    *testing.T
	conn *websocket.Conn
	jobs chan func()
}

// Read returns the next frame of audio, or decodes the next text frame into message. It reports
// false once the client has left or has been idle for too long.
func (p *Peer) Read(idle time.Duration, message any) (sound []byte, ok bool) {
	ctx, cancel := context.WithTimeout(context.Background(), idle)
	defer cancel()
	kind, data, err := p.conn.Read(ctx)
	switch {
	case err != nil:
		return nil, false
	case len(data) == 0:
		p.t.Error("an empty frame")
	case kind == websocket.MessageBinary:
		return data, true
	case json.Unmarshal(data, message) != nil:
		p.t.Errorf("a malformed message: %s", data)
	}
	return nil, true
}

// Later runs a job after a delay and after the jobs before it, while the peer goes on reading.
func (p *Peer) Later(delay time.Duration, job func()) {
	due := time.Now().Add(delay)
	p.jobs <- func() {
		time.Sleep(time.Until(due))
		job()
	}
}

// Send sends a text frame.
func (p *Peer) Send(message string) {
	_ = p.conn.Write(context.Background(), websocket.MessageText, []byte(message))
}

// SendAudio sends a binary frame.
func (p *Peer) SendAudio(sound []byte) {
	_ = p.conn.Write(context.Background(), websocket.MessageBinary, sound)
}

// Close closes the socket with a code and a reason.
func (p *Peer) Close(code int, reason string) { _ = p.conn.Close(websocket.StatusCode(code), reason) }

// JSON encodes a value for a Fake's message.
func JSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

type lossyConn struct {
	net.Conn
	lossy *atomic.Bool
}

func (c lossyConn) Write(data []byte) (int, error) {
	if c.lossy.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}
