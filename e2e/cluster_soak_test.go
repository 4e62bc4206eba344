//go:build soak && interop

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
	"offhook/store/storetest"
)

const (
	trafficCallers = 10
	openingHours   = "We are open from nine to five on every day of the week except Sunday."
)

// An attempt is one call of the traffic, as its caller knew it.
type attempt struct {
	sipID           string
	answered, asked time.Time
	heard           caller.Packets
	err             error
}

// converse dials, hears the greeting, asks, hears the reply and hangs up.
func (a *attempt) converse(ctx context.Context, address, number string) error {
	ctx, cancel := context.WithTimeout(ctx, 25*time.Second)
	defer cancel()
	p, err := caller.Open(caller.Options{Node: address, Number: number})
	if err != nil {
		return err
	}
	defer p.Close()
	dialled := time.Now()
	if err := p.Dial(ctx, launch.Number); err != nil {
		return err
	}
	a.sipID, a.answered = p.CallID(), time.Now()
	defer func() { a.heard = p.Heard(dialled) }()
	listen := func(after time.Time) error {
		began, err := p.AwaitSound(ctx, after)
		if err == nil {
			_, err = p.AwaitQuiet(ctx, began, time.Second)
		}
		return err
	}
	if err := listen(dialled); err != nil {
		return err
	}
	question, err := p.Say(ctx, fake.Phrase(askHours))
	if err != nil {
		return err
	}
	a.asked = question.End
	if err := listen(a.asked); err != nil {
		return err
	}
	select {
	case <-p.Ended():
		return errors.New("the node hung up")
	default:
		return p.Hangup(ctx)
	}
}

// Traffic keeps calls up at an address, one after another from each caller, while during runs.
func (s *scene) Traffic(address string, during func()) (attempts []attempt) {
	s.patience = time.Minute
	s.Script(replies{askHours: {Say: openingHours}})
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	var mu sync.Mutex
	var callers sync.WaitGroup
	for i := range trafficCallers {
		callers.Go(func() {
			for ctx.Err() == nil {
				var a attempt
				if a.err = a.converse(s.Context(), address, fmt.Sprintf("+141555502%02d", i)); a.err != nil {
					time.Sleep(time.Second)
				}
				mu.Lock()
				attempts = append(attempts, a)
				mu.Unlock()
			}
		})
		time.Sleep(900 * time.Millisecond) // so that the calls are at every stage
	}
	during()
	stop()
	callers.Wait()
	return attempts
}

// ending waits for the one call.ended of an answered call. A node that refused it first reports that too.
func (s *scene) ending(receiver *endpoint, a attempt) record.Call {
	s.Helper()
	var calls []record.Call
	s.Eventually("call.ended has come for "+a.sipID, func() bool {
		calls = slices.DeleteFunc(s.endings(receiver)[a.sipID], func(call record.Call) bool { return call.EndReason == record.Rejected })
		return len(calls) > 0
	})
	s.Want(len(calls) == 1, "a call ended more than once: %+v", calls)
	return calls[0]
}

func (s *scene) wantWhole(receiver *endpoint, a attempt) {
	s.Helper()
	s.Want(a.err == nil, "the call %s failed: %v", a.sipID, a.err)
	call := s.Record(s.ending(receiver, a).ID, func(call record.Call) bool {
		return call.Analysis != nil && call.Analysis.Status != record.AnalysisPending
	})
	s.Want(call.EndReason == record.UserHangup && slices.Equal(said(call, record.User), []string{askHours}) &&
		slices.Equal(said(call, record.Assistant), []string{launch.Greeting, openingHours}), "the record is %+v", call)
}

func TestSoakClusterRollingRestart(t *testing.T) {
	a, b := newPair(t)
	receiver := a.receiveEndings()
	attempts := a.Traffic(a.Dispatcher("127.0.0.0/8", a, b), func() {
		for _, node := range []*scene{a, b} {
			node.Stop()
			a.Check(node.Node.Restart(t.Context()))
			time.Sleep(5 * time.Second) // for the dispatcher to see it
		}
	})
	for _, attempt := range attempts {
		a.wantWhole(receiver, attempt)
	}
	t.Logf("%d calls, all whole", len(attempts))
}

func TestSoakClusterKill(t *testing.T) {
	database := storetest.Postgres(t)
	a := newSceneWith(t, sharing(database))
	b, receiver := a.Beside(database), a.receiveEndings()
	var victim struct{ ID string }
	b.API("GET", "/v1/node", nil, &victim)
	var killed time.Time
	var closed time.Duration
	attempts := a.Traffic(a.Dispatcher("127.0.0.0/8", a, b), func() {
		time.Sleep(5 * time.Second)
		b.Node.Kill()
		killed = time.Now()
		a.Find(func(call record.CallSummary) bool { return call.EndReason == record.NodeLost })
		closed = time.Since(killed)
	})
	lost, worst := 0, time.Duration(0)
	for _, attempt := range attempts {
		a.Want(attempt.sipID != "", "a call was not answered: %v", attempt.err)
		call := a.ending(receiver, attempt)
		if call.EndReason != record.NodeLost {
			a.wantWhole(receiver, attempt)
			continue
		}
		a.Want(call.Node == victim.ID && attempt.answered.Before(killed.Add(time.Second)), "a call that was not on the killed node was lost: %+v", call)
		missing := attempt.heard.Sound()
		for _, text := range said(call, record.Assistant) {
			missing -= spokenLength(text)
		}
		if !attempt.asked.IsZero() && len(said(call, record.User)) == 0 {
			missing = max(missing, killed.Sub(attempt.asked))
		}
		a.Want(missing <= time.Second, "%v is missing from %+v", missing, call.Timeline)
		lost, worst = lost+1, max(worst, missing)
	}
	t.Logf("%d calls, %d lost and closed after %v; at most %v of a timeline is missing", len(attempts), lost, closed, worst)
}

func TestSoakClusterDatabaseOutage(t *testing.T) {
	dir, err := os.MkdirTemp("", "pg") // t.TempDir is too long for a socket, and closed to other users
	if err != nil {
		t.Fatal(err)
	}
	postgres := func(action string) string {
		out, err := exec.Command("../scripts/postgres", action, dir).Output()
		if err != nil {
			t.Errorf("postgres %s: %v", action, err)
		}
		return strings.TrimSpace(string(out))
	}
	database := postgres("start")
	t.Cleanup(func() {
		postgres("stop")
		os.RemoveAll(dir)
	})
	a := newSceneWith(t, sharing(database))
	b, receiver := a.Beside(database), a.receiveEndings()
	var down, up time.Time
	attempts := a.Traffic(a.Dispatcher("127.0.0.0/8", a, b), func() {
		postgres("stop")
		down = time.Now()
		time.Sleep(30 * time.Second)
		up = time.Now()
		postgres("start")
		time.Sleep(12 * time.Second) // a whole lease, after which nobody may have been taken for lost
	})
	during := 0
	for _, attempt := range attempts {
		if a.wantWhole(receiver, attempt); attempt.answered.After(down) && attempt.answered.Before(up) {
			during++
		}
	}
	a.Want(during > 0, "no call was answered during the outage")
	t.Logf("%d calls, all whole; %d were answered while the database was down", len(attempts), during)
}
