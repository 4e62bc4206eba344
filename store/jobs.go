package store

import "context"

// ReleaseJobs makes the jobs that a node was running when it stopped ready to run again. River
// would wait an hour.
func (tx Tx) ReleaseJobs(ctx context.Context, node string) error {
	lastWorker := `attempted_by ->> '$[#-1]'`
	if tx.postgres {
		lastWorker = `attempted_by[cardinality(attempted_by)]`
	}
	return tx.run(ctx, `UPDATE river_job SET state = 'available', max_attempts = max_attempts + 1 WHERE state = 'running' AND `+lastWorker+` = $1`, node)
}
