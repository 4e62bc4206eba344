package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/riverqueue/river"

	"offhook/agent/analysis"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

const (
	analysisAttempts = 10 // about eight minutes
	minCallerWords   = 3
	savePatience     = 30 * time.Second
)

type analysisJob struct {
	Tenant string `json:"tenant"`
	CallID string `json:"call_id"`
	// Newest uses the agent's newest version in place of the one that answered.
	Newest bool `json:"newest,omitempty"`
}

func (analysisJob) Kind() string { return "analysis" }

// analysisDue returns the status that a finished call's analysis starts with, or "" for none.
func analysisDue(call record.Call, config *configs.AgentConfig) record.AnalysisStatus {
	if config == nil || call.Direction == record.Text || call.AnsweredAt.IsZero() || !config.Analysis.Wanted() {
		return ""
	}
	words := 0
	for _, e := range call.Timeline {
		if e.Role == record.User {
			words += countWords(e.Text)
		}
	}
	if words < minCallerWords {
		return record.AnalysisSkipped
	}
	return record.AnalysisPending
}

// countWords takes two characters for a word in the scripts that have no spaces.
func countWords(text string) int {
	unspaced := 0
	for _, r := range text {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	return max(len(strings.Fields(text)), unspaced/2)
}

func setAnalysis(ctx context.Context, tx store.Tx, call record.CallSummary, status record.AnalysisStatus) error {
	// What an earlier run found stands until there is something better.
	next := *cmp.Or(call.Analysis, &record.Analysis{})
	next.Status, next.Error = status, ""
	if _, err := tx.SaveAnalysis(ctx, call.ID, next); err != nil || status != record.AnalysisPending {
		return err
	}
	tx.AddJob(analysisJob{call.Tenant, call.ID, call.Status == record.Ended && call.Analysis != nil}, river.InsertOpts{Queue: analysisQueue, MaxAttempts: analysisAttempts})
	return nil
}

// Reanalyse analyses a finished call again, with its agent's newest settings.
func (r *Runner) Reanalyse(ctx context.Context, tenant, id string) error {
	return r.store.Write(ctx, func(ctx context.Context, tx store.Tx) error {
		call, err := tx.Call(ctx, tenant, id)
		if err != nil {
			return err
		}
		newest := r.store.Catalog.Published(tenant, call.AgentID, 0)
		if call.Status != record.Ended || newest == nil {
			return fmt.Errorf("%w: only a call that has ended, and whose agent still exists, can be analysed", store.ErrConflict)
		}
		status := analysisDue(call, &newest.Config)
		if status == "" {
			return fmt.Errorf("%w: only answered voice calls are analysed, and the newest version of %s must have analysis enabled", store.ErrConflict, call.AgentID)
		}
		call.Analysis = cmp.Or(call.Analysis, &record.Analysis{})
		return setAnalysis(ctx, tx, call.CallSummary, status)
	})
}

func (r *Runner) analyse(ctx context.Context, job *river.Job[analysisJob]) error {
	call, err := r.store.Call(ctx, job.Args.Tenant, job.Args.CallID)
	if errors.Is(err, store.ErrNotFound) {
		return nil // erased
	} else if err != nil {
		return err
	}
	if job.Args.Newest {
		call.AgentVersion = 0
	}
	result, err := r.askModel(ctx, call)
	if err != nil {
		if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err() // the node is stopping, and River does not count the attempt
		} else if ctx.Err() != nil {
			err = errors.New("the model did not answer in time")
		}
		if job.Attempt < job.MaxAttempts && !errors.Is(err, analysis.ErrHopeless) {
			// River keeps the error, and a provider's may quote the call.
			return errors.New("the model failed")
		}
		r.log.Warn("a call could not be analysed; see its record", "call", call.ID)
		result = *cmp.Or(call.Analysis, &record.Analysis{})
		result.Status, result.Error = record.AnalysisFailed, err.Error()
	}
	// The model may have used all the job's time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), savePatience)
	defer cancel()
	analysed := r.Event(call.CallSummary, record.CallAnalyzed)
	return r.store.Write(ctx, func(ctx context.Context, tx store.Tx) error {
		if saved, err := tx.SaveAnalysis(ctx, call.ID, result); err != nil || !saved {
			return err
		}
		return analysed(ctx, tx)
	})
}

func (r *Runner) askModel(ctx context.Context, call record.Call) (record.Analysis, error) {
	v, err := r.store.Catalog.FindVersion(ctx, call.Tenant, call.AgentID, call.AgentVersion)
	if errors.Is(err, store.ErrNotFound) {
		return record.Analysis{}, fmt.Errorf("%w: its agent has been deleted", analysis.ErrHopeless)
	} else if err != nil {
		return record.Analysis{}, err
	}
	model, err := r.registry.Model(call.Tenant, cmp.Or(v.Config.Analysis.LLM, v.Config.LLM))
	if err != nil {
		return record.Analysis{}, err
	}
	return analysis.Run(ctx, model, &v.Config, call.Timeline)
}
