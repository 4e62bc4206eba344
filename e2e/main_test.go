package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the offhook under test.
var binary = os.Getenv("OFFHOOK_BINARY")

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	// These tests mostly listen, so more of them fit than there are cores. -parallel still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	if binary == "" {
		dir, err := os.MkdirTemp("", "offhook-e2e-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "offhook")
		if out, err := exec.Command("go", "build", "-o", binary, "offhook/cmd/offhook").CombinedOutput(); err != nil {
			return fmt.Errorf("build offhook: %w\n%s", err, out)
		}
	}
	m.Run()
	return nil
}
