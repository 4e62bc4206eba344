package store

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"offhook/internal/safely"
)

const (
	// receiptPatience is how long a node has to say that it has got a question.
	receiptPatience = 3 * time.Second
	// pieceSize leaves room for base64 within the 8000 bytes of a notification.
	pieceSize = 5400
)

// ErrUnreachable means that another node has not answered. It may or may not have acted.
var ErrUnreachable = errors.New("another node does not answer")

// A frame is a message between nodes.
type frame struct {
	Kind frameKind       `json:"kind"`
	ID   string          `json:"id"` // of the question
	From string          `json:"from"`
	Body json.RawMessage `json:"body,omitempty"`
}

type frameKind string

// A question gets a receipt, any number of parts, and an answer. News gets only the answer.
const (
	questionFrame frameKind = "question"
	newsFrame     frameKind = "news"
	receiptFrame  frameKind = "receipt"
	partFrame     frameKind = "part"
	answerFrame   frameKind = "answer"
)

// A question is one that this node waits on. Its frames pile up, so the listener never waits for its reader.
type question struct {
	node    string // empty for news
	arrived chan struct{}
	abandon context.CancelCauseFunc
	frames  []frame // under the cluster's lock
}

// send cuts a frame into pieces. They share a transaction, so they arrive in order with nothing between.
func (c *Cluster) send(ctx context.Context, channel string, kind frameKind, id string, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	whole, err := json.Marshal(frame{kind, id, c.store.Node, encoded})
	if err != nil {
		return err
	}
	var pieces []string
	for piece := range slices.Chunk(whole, pieceSize) {
		pieces = append(pieces, base64.StdEncoding.EncodeToString(piece))
	}
	ctx, cancel := context.WithTimeout(ctx, receiptPatience)
	defer cancel()
	// The count of those to come also keeps PostgreSQL from folding equal pieces into one.
	_, err = c.db.ExecContext(ctx, `SELECT pg_notify($1, (cardinality($2::text[]) - n) || ' ' || piece) FROM unnest($2::text[]) WITH ORDINALITY AS p (piece, n)`,
		channel, pieces)
	return err
}

// An assembly is the pieces of a frame so far.
type assembly []byte

func (a *assembly) add(payload string) (f frame, whole bool) {
	toCome, piece, _ := strings.Cut(payload, " ")
	data, err := base64.StdEncoding.AppendDecode(*a, []byte(piece))
	if *a = data; toCome != "0" {
		return f, false
	}
	*a = nil
	return f, err == nil && json.Unmarshal(data, &f) == nil
}

func (c *Cluster) receive(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.Kind != questionFrame && f.Kind != newsFrame {
		if q := c.asked[f.ID]; q != nil {
			q.frames = append(q.frames, f)
			signal(q.arrived)
		}
	} else if member := c.member; member != nil && f.From != c.store.Node {
		go c.serve(member, f)
	}
}

func (c *Cluster) serve(member Member, asked frame) {
	var failed error
	reply := func(kind frameKind, body any) {
		if failed == nil { // an answer must not follow a gap
			failed = c.send(c.ctx, nodeChannel(asked.From), kind, asked.ID, body)
		}
	}
	if asked.Kind == questionFrame {
		if reply(receiptFrame, nil); failed != nil {
			return
		}
	}
	err := safely.Run(c.log, func() error {
		answer := member.Serve(c.ctx, asked.Body, func(part any) { reply(partFrame, part) })
		reply(answerFrame, answer)
		return failed
	})
	if err != nil && c.ctx.Err() == nil {
		c.log.Warn("could not answer another node", "node", asked.From, "error", err)
	}
}

// exchange sends a frame to a node, or to all, and passes on those that come back until take has had enough.
func (c *Cluster) exchange(ctx context.Context, node string, body any, take func(frame) (enough bool)) error {
	ctx, abandon := context.WithCancelCause(ctx)
	id, q := rand.Text(), &question{node: node, arrived: make(chan struct{}, 1), abandon: abandon}
	c.mu.Lock()
	c.asked[id] = q
	c.mu.Unlock()
	defer func() {
		abandon(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.asked, id)
	}()
	channel, kind := nodeChannel(node), questionFrame
	if node == "" {
		channel, kind = everyoneChannel, newsFrame
	}
	if err := c.send(ctx, channel, kind, id, body); err != nil {
		return errors.Join(ErrUnreachable, err)
	}
	for silence := time.After(receiptPatience); ; silence = nil {
		select {
		case <-q.arrived:
		case <-silence:
			return ErrUnreachable
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		c.mu.Lock()
		frames := q.frames
		q.frames = nil
		c.mu.Unlock()
		if slices.ContainsFunc(frames, take) {
			return nil
		}
	}
}

// abandon gives up the questions to some nodes.
func (c *Cluster) abandon(match func(node string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.asked {
		if match(q.node) {
			q.abandon(ErrUnreachable)
		}
	}
}

// Ask has another node's Member serve a question. Parts go to emit as they come.
func Ask[A any](ctx context.Context, c *Cluster, node string, question any, emit func(part A)) (answer A, err error) {
	var unreadable error
	err = c.exchange(ctx, node, question, func(f frame) bool {
		var body A
		if unreadable = json.Unmarshal(f.Body, &body); unreadable == nil && f.Kind == partFrame && emit != nil {
			emit(body)
		}
		answer = body
		return unreadable != nil || f.Kind == answerFrame
	})
	return answer, errors.Join(err, unreadable)
}

// AskAll puts a question to every other node that is not known to have stopped or been lost.
func AskAll[A any](ctx context.Context, c *Cluster, question any) ([]A, error) {
	if !c.Shared() {
		return nil, nil
	}
	nodes, err := rows(ctx, Reader{c.db}, single[string], `SELECT id FROM nodes WHERE id <> $1 AND report <> ''`, c.store.Node)
	answers, failures := make([]A, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() { answers[i], failures[i] = Ask[A](ctx, c, node, question, nil) })
	}
	asking.Wait()
	return answers, errors.Join(append(failures, err)...)
}

// Tell has every node that listens serve some news, and waits, for at most patience, until those
// that are heard from have done so. A node that misses it makes up for that in Resume.
func (c *Cluster) Tell(patience time.Duration, news any) {
	awaited, told := c.nodesThat(peer.present), make(chan struct{})
	go func() {
		defer close(told)
		ctx, cancel := context.WithTimeout(c.ctx, receiptPatience)
		defer cancel()
		if len(awaited) == 0 {
			_ = c.send(ctx, everyoneChannel, newsFrame, "", news) // to a node that has only just joined
			return
		}
		_ = c.exchange(ctx, "", news, func(f frame) bool {
			awaited = slices.DeleteFunc(awaited, func(node string) bool { return node == f.From })
			return len(awaited) == 0
		})
	}()
	select {
	case <-told:
	case <-time.After(patience):
	}
}
