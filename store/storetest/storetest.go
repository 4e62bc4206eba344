// Package storetest gives tests an empty database of each kind.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"testing"

	"offhook/store"
)

// Postgres returns the URL of a new, empty database on the server that OFFHOOK_TEST_POSTGRES
// names, or skips the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server, err := url.Parse(os.Getenv("OFFHOOK_TEST_POSTGRES"))
	if err != nil || server.Scheme == "" {
		t.Skip("set OFFHOOK_TEST_POSTGRES to the URL of a PostgreSQL server on which the test may create databases")
	}
	admin, err := sql.Open("pgx", server.String())
	if err != nil {
		t.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer admin.Close()
		if _, err := admin.ExecContext(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	server.Path = "/" + name
	return server.String()
}

// Options returns where a new SQLite store would be.
func Options(t testing.TB) store.Options {
	return store.Options{DataDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

// Open opens a store until the test ends.
func Open(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Each runs a test on SQLite and on PostgreSQL.
func Each(t *testing.T, test func(t *testing.T, options store.Options)) {
	t.Run("sqlite", func(t *testing.T) { test(t, Options(t)) })
	t.Run("postgres", func(t *testing.T) {
		options := Options(t)
		options.Database = Postgres(t)
		test(t, options)
	})
}
