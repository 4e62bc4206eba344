// Package fake stands in for speech and model providers, with fixed delays and scripted faults.
// One loopback server speaks Deepgram's listen v1 and Aura and OpenAI's chat completions.
// Callers say a Phrase, which its recogniser knows, and its voice is a steady tone.
package fake

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"offhook/internal/audio"
)

// Delays are how long the providers take. The zero value answers at once.
type Delays struct {
	Connect    time.Duration // to open a WebSocket
	Transcript time.Duration // from Finalize, or an endpoint, to the words
	FirstToken time.Duration
	NextToken  time.Duration // a token is a word
	FirstAudio time.Duration // from a whole sentence, or Flush
}

// Hosted returns delays like those of quick hosted providers.
func Hosted() Delays {
	const ms = time.Millisecond
	return Delays{Connect: 150 * ms, Transcript: 100 * ms, FirstToken: 250 * ms, NextToken: 10 * ms, FirstAudio: 100 * ms}
}

// Reply returns what the providers take, one after another, to start the model's default reply.
func (d Delays) Reply() time.Duration {
	return d.Transcript + d.FirstToken + (firstSentenceTokens-1)*d.NextToken + d.FirstAudio
}

// Providers is a running server. Its methods are safe for concurrent use.
type Providers struct {
	// URL is a Deepgram provider's base_url, and with "/v1" an OpenAI provider's.
	URL string

	Recogniser *Recogniser
	Model      *Model
	Voice      *Voice

	server *http.Server
	stop   context.CancelFunc
}

// Start serves the providers on a free loopback port.
func Start(delays Delays) (*Providers, error) { return listen(delays, nil) }

// StartTLS is Start with HTTPS and HTTP/2. The PEM file has the certificate and its key.
func StartTLS(delays Delays, file string) (*Providers, error) {
	certificate, err := tls.LoadX509KeyPair(file, file)
	if err != nil {
		return nil, fmt.Errorf("read the fake providers' certificate: %w", err)
	}
	return listen(delays, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12})
}

func listen(delays Delays, secure *tls.Config) (*Providers, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the fake providers: %w", err)
	}
	scheme := "http://"
	if secure != nil {
		scheme, listener = "https://", tls.NewListener(listener, secure)
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Providers{
		URL: scheme + listener.Addr().String(), stop: stop,
		Recogniser: &Recogniser{Sockets{delays: delays}},
		Model:      &Model{delays: delays},
		Voice:      &Voice{Sockets: Sockets{delays: delays}},
	}
	mux := http.NewServeMux()
	mux.Handle("GET /v1/listen", p.Recogniser.handler(p.Recogniser.serve))
	mux.Handle("GET /v1/speak", p.Voice.handler(p.Voice.serve))
	mux.HandleFunc("POST /v1/chat/completions", p.Model.serve)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, http.StatusOK, json.RawMessage(`{"object":"list","data":[{"id":"fake","object":"model"}]}`))
	})
	p.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// Close stops the server and drops its connections.
func (p *Providers) Close() {
	p.stop()
	_ = p.server.Close()
}

// Sockets are the WebSockets of one service, and the faults that they can have.
type Sockets struct {
	delays Delays

	mu      sync.Mutex
	open    map[*websocket.Conn]struct{}
	queries []url.Values
	refusal int
	stalled bool
}

// Cut drops every open socket with no closing handshake, and returns how many there were.
func (s *Sockets) Cut() int {
	s.mu.Lock()
	open := s.open
	s.open = nil
	s.mu.Unlock()
	for conn := range open {
		_ = conn.CloseNow()
	}
	return len(open)
}

// Refuse answers new sockets with an HTTP status; 0 accepts them again.
func (s *Sockets) Refuse(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = status
}

// Stall makes sockets stay open and send nothing, or ends that.
func (s *Sockets) Stall(stalled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalled = stalled
}

// Queries returns the parameters of every attempt to open a socket.
func (s *Sockets) Queries() []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queries[:len(s.queries):len(s.queries)]
}

// A socket is one client's connection.
type socket struct {
	*websocket.Conn
	owner  *Sockets
	query  url.Values
	format audio.Format
	inbox  *bytes.Buffer
}

func (s *Sockets) handler(serve func(context.Context, socket)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		s.mu.Lock()
		s.queries = append(s.queries, query)
		refusal := s.refusal
		s.mu.Unlock()
		sleepUntil(r.Context(), time.Now().Add(s.delays.Connect))
		if refusal != 0 {
			http.Error(w, "scripted failure", refusal)
			return
		}
		format, ok := formatOf(query)
		if !ok {
			http.Error(w, "want an encoding of linear16, mulaw or alaw, and a sample_rate", http.StatusBadRequest)
			return
		}
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		conn.SetReadLimit(1 << 20)
		s.mu.Lock()
		if s.open == nil {
			s.open = map[*websocket.Conn]struct{}{}
		}
		s.open[conn] = struct{}{}
		s.mu.Unlock()

		// One watch for the session is much cheaper than a context on each read and write.
		defer context.AfterFunc(r.Context(), func() { _ = conn.CloseNow() })()
		serve(r.Context(), socket{conn, s, query, format, &bytes.Buffer{}})

		_ = conn.Close(websocket.StatusNormalClosure, "")
		s.mu.Lock()
		delete(s.open, conn)
		s.mu.Unlock()
	}
}

func formatOf(query url.Values) (audio.Format, bool) {
	encoding, known := map[string]audio.Encoding{"linear16": audio.Linear16, "mulaw": audio.Mulaw, "alaw": audio.Alaw}[query.Get("encoding")]
	rate, _ := strconv.Atoi(query.Get("sample_rate"))
	return audio.Format{Encoding: encoding, Rate: rate}, known && rate >= 8000 && rate <= 48000
}

// receive returns the next message, which is valid until it is called again.
func (s socket) receive() (websocket.MessageType, []byte, error) {
	kind, message, err := s.Reader(context.Background())
	if err != nil {
		return 0, nil, err
	}
	s.inbox.Reset()
	_, err = s.inbox.ReadFrom(message)
	return kind, s.inbox.Bytes(), err
}

// send ignores errors: a broken socket also fails its reader, which ends the session.
func (s socket) send(kind websocket.MessageType, data []byte) {
	s.owner.mu.Lock()
	stalled := s.owner.stalled
	s.owner.mu.Unlock()
	if !stalled {
		_ = s.Write(context.Background(), kind, data)
	}
}

// A control is a text message from a Deepgram client.
type control struct{ Type, Text string }

func parseControl(data []byte) (c control) {
	_ = json.Unmarshal(data, &c) // what does not parse has no type, and is ignored
	return c
}

// marshal is for this package's own messages, which always encode.
func marshal(message any) []byte {
	data, _ := json.Marshal(message)
	return data
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(body))
}

// sleepUntil reports false if ctx ended first.
func sleepUntil(ctx context.Context, due time.Time) bool {
	select {
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
