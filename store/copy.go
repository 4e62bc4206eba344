package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// Copied is how many rows of a table were copied.
type Copied struct {
	Table string
	Rows  int64
}

// Copy copies all that a stopped SQLite node holds to the empty PostgreSQL database that options
// name, in one transaction. The tables are those that SQLite lists, so none can be forgotten.
func Copy(ctx context.Context, options Options) (copied []Copied, err error) {
	if _, err := os.Stat(filepath.Join(options.DataDir, databaseFile)); err != nil {
		return nil, fmt.Errorf("there is no SQLite database to copy; name its directory with --data-dir: %w", err)
	}
	from, err := Open(ctx, Options{DataDir: options.DataDir, SecretKey: options.SecretKey, Log: options.Log})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, from.Close(ctx)) }()
	to := &Store{postgres: true}
	defer to.release()
	if err := to.connect(ctx, options); err != nil {
		return nil, err
	}
	if err := to.migrate(ctx); err != nil {
		return nil, fmt.Errorf("preparing the database: %w", err)
	}
	conn, err := pgx.Connect(ctx, options.Database)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) (err error) {
		copied, err = from.copyAll(ctx, tx)
		return err
	})
	return copied, err
}

func (s *Store) copyAll(ctx context.Context, to pgx.Tx) (copied []Copied, err error) {
	var used bool
	if err := to.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM tenants)`).Scan(&used); err != nil {
		return nil, err
	} else if used {
		return nil, errors.New("the PostgreSQL database is not empty, for a node or a copy has used it; create a new one")
	}
	tables, err := rows(ctx, s.Reader, single[string], `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'goose_*' AND name NOT GLOB 'river_*' ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		count, err := s.copyTable(ctx, to, table)
		if err != nil {
			return nil, fmt.Errorf("copying %s: %w", table, err)
		}
		copied = append(copied, Copied{table, count})
	}
	jobs, err := s.copyJobs(ctx, to)
	if err != nil {
		return nil, fmt.Errorf("copying the jobs: %w", err)
	}
	// As a node that has stopped, it has the calls that it left open closed by whichever starts first.
	_, err = to.Exec(ctx, `INSERT INTO nodes (id, beat, report, playing) VALUES ($1, 1, '', '')`, s.Node)
	return append(copied, Copied{"jobs", jobs}), err
}

func (s *Store) copyTable(ctx context.Context, to pgx.Tx, table string) (int64, error) {
	result, err := s.read.QueryContext(ctx, `SELECT * FROM `+pgx.Identifier{table}.Sanitize())
	if err != nil {
		return 0, err
	}
	defer result.Close()
	names, err := result.Columns()
	if err != nil {
		return 0, err
	}
	values, into := make([]any, len(names)), make([]any, len(names))
	for i := range values {
		into[i] = &values[i]
	}
	return to.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !result.Next() {
			return nil, result.Err()
		}
		err := result.Scan(into...)
		return storable(values), err
	}))
}

// copyJobs copies the jobs that have yet to succeed. River lays them out differently in each database.
func (s *Store) copyJobs(ctx context.Context, to pgx.Tx) (count int64, err error) {
	list := river.NewJobListParams().First(1000).
		States(rivertype.JobStateAvailable, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled)
	for {
		page, err := s.jobs.JobList(ctx, list)
		if err != nil || len(page.Jobs) == 0 {
			return count, err
		}
		var batch pgx.Batch
		for _, job := range page.Jobs {
			if job.State == rivertype.JobStateRunning { // as in ReleaseJobs
				job.State, job.MaxAttempts = rivertype.JobStateAvailable, job.MaxAttempts+1
			}
			batch.Queue(`INSERT INTO river_job (kind, queue, state, args, attempt, max_attempts, priority, created_at, scheduled_at, errors)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
				job.Kind, job.Queue, string(job.State), job.EncodedArgs, job.Attempt, job.MaxAttempts, job.Priority, job.CreatedAt, job.ScheduledAt, job.Errors)
		}
		if err := to.SendBatch(ctx, &batch).Close(); err != nil {
			return 0, err
		}
		count, list = count+int64(len(page.Jobs)), list.After(page.LastCursor)
	}
}
