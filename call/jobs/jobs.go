// Package jobs does what follows a call: its analysis and its webhooks. Each job is written in the
// transaction of the change that causes it, so none is lost, and holds only ids, so erasing a
// call leaves nothing of it here.
package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"offhook/agent/registry"
	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/ration"
	"offhook/internal/record"
	"offhook/store"
)

const (
	webhookQueue  = "webhooks"
	analysisQueue = "analysis"
)

// A Runner makes and runs jobs.
type Runner struct {
	store     *store.Store
	registry  *registry.Registry
	clients   *egress.Clients
	log       *slog.Logger
	river     *river.Client[*sql.Tx]
	receivers receivers
	prompt    ration.Table[string] // by receiver
}

// Start starts to run jobs, first those that this node's last run left unfinished.
func Start(ctx context.Context, s *store.Store, models *registry.Registry, clients *egress.Clients, log *slog.Logger) (_ *Runner, err error) {
	r := &Runner{store: s, registry: models, clients: clients, log: log}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(r.deliver))
	river.AddWorker(workers, river.WorkFunc(r.analyse))
	r.river, err = river.NewClient(s.JobDriver(), &river.Config{
		ID: s.Node, Workers: workers, Logger: slog.New(errorsOnly{log.Handler()}), RetryPolicy: backoff{},
		Queues:            map[string]river.QueueConfig{webhookQueue: {MaxWorkers: 4000}, analysisQueue: {MaxWorkers: 200}},
		FetchPollInterval: 250 * time.Millisecond, PollOnly: true, JobTimeout: 5 * time.Minute,
		CompletedJobRetentionPeriod: time.Minute, // the outcome is kept with the delivery or the call
	})
	if err != nil {
		return nil, err
	}
	if err := s.Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.ReleaseJobs(ctx, s.Node) }); err != nil {
		return nil, err
	}
	return r, r.river.Start(context.WithoutCancel(ctx))
}

// Stop lets running jobs finish until ctx ends. Those that are cut off run again at the next start.
func (r *Runner) Stop(ctx context.Context) {
	if r.river.Stop(ctx) != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = r.river.StopAndCancel(ctx) // the process is about to end in any case
	}
}

// errorsOnly keeps River's routine messages out of the log.
type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

// backoff doubles from a second up to four hours, so that 20 attempts take about a day.
type backoff struct{}

func (backoff) NextRetry(job *rivertype.JobRow) time.Time {
	seconds := min(math.Exp2(float64(len(job.Errors))), 4*60*60) * (0.9 + 0.2*rand.Float64())
	return time.Now().Add(time.Duration(seconds * float64(time.Second)))
}

// End returns the change that ends a call and starts what follows. config is that of the agent
// that answered, or nil.
func (r *Runner) End(call record.Call, config *configs.AgentConfig) store.Change {
	status, ended := analysisDue(call, config), r.Event(call.CallSummary, record.CallEnded)
	return func(ctx context.Context, tx store.Tx) error {
		if saved, err := tx.SaveCall(ctx, &call); err != nil || !saved {
			return err
		}
		if status != "" {
			if err := setAnalysis(ctx, tx, call.CallSummary, status); err != nil {
				return err
			}
		}
		return ended(ctx, tx)
	}
}
