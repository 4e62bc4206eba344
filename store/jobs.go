package store

import (
	"context"

	"github.com/riverqueue/river"
)

// AddJob adds a job to those that the transaction writes together as it commits.
func (tx Tx) AddJob(job river.JobArgs, options river.InsertOpts) {
	*tx.jobs = append(*tx.jobs, river.InsertManyParams{Args: job, InsertOpts: &options})
}

// ReleaseJobs makes the jobs that a node was running when it stopped ready to run again. River
// would wait an hour.
func (tx Tx) ReleaseJobs(ctx context.Context, node string) error {
	lastWorker := `attempted_by ->> '$[#-1]'`
	if tx.postgres {
		lastWorker = `attempted_by[cardinality(attempted_by)]`
	}
	return tx.run(ctx, `UPDATE river_job SET state = 'available', max_attempts = max_attempts + 1 WHERE state = 'running' AND `+lastWorker+` = $1`, node)
}
