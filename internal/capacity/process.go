package capacity

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// limits are what a process may use. Zero is unknown.
type limits struct {
	cores               float64
	descriptors, memory int64
}

// process is this one. Where there is no /proc, only its CPU is known.
type process struct{}

func (process) cpu() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // fails only for a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func (process) used() (descriptors, memory int64) {
	self, err := procfs.Self()
	if err != nil {
		return 0, 0
	}
	open, _ := self.FileDescriptorsLen()
	stat, _ := self.Stat()
	return int64(open), int64(stat.ResidentMemory())
}

// limits does not go by GOMAXPROCS, which is a whole number, and at least two under a quota.
func (process) limits() limits {
	l := limits{cores: float64(runtime.NumCPU())}
	self, err := procfs.Self()
	if err != nil {
		return l
	}
	if status, err := self.NewStatus(); err == nil && len(status.CpusAllowedList) > 0 {
		l.cores = min(l.cores, float64(len(status.CpusAllowedList)))
	}
	if set, err := self.Limits(); err == nil {
		l.descriptors = int64(min(set.OpenFiles, math.MaxInt64))
	}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil {
			l.memory = int64(*memory.MemTotalBytes)
		}
	}
	groups, _ := self.Cgroups()
	return l.within(os.DirFS("/sys/fs/cgroup"), groups)
}

// within applies the quotas of a process's control groups, of either version, and of those above
// them. In a container only the top of a group's path may exist.
func (l limits) within(mount fs.FS, groups []procfs.Cgroup) limits {
	for _, group := range groups {
		for dir := path.Clean("/" + group.Path); ; dir = path.Dir(dir) {
			read := func(controller, file string) []int64 { return numbers(mount, path.Join(".", controller, dir, file)) }
			var cpu, memory []int64
			switch {
			case len(group.Controllers) == 0:
				cpu, memory = read("", "cpu.max"), read("", "memory.max")
			case slices.Contains(group.Controllers, "cpu"):
				cpu = append(read("cpu", "cpu.cfs_quota_us"), read("cpu", "cpu.cfs_period_us")...)
			case slices.Contains(group.Controllers, "memory"):
				memory = read("memory", "memory.limit_in_bytes")
			}
			if len(cpu) == 2 {
				l.cores = min(l.cores, float64(cpu[0])/float64(cpu[1]))
			}
			if len(memory) == 1 {
				l.memory = min(l.memory, memory[0])
			}
			if dir == "/" {
				break
			}
		}
	}
	return l
}

// numbers returns the positive numbers in a file, which leaves out "max" and -1.
func numbers(mount fs.FS, name string) (found []int64) {
	text, _ := fs.ReadFile(mount, name) // a missing file sets no limit
	for field := range strings.FieldsSeq(string(text)) {
		if n, err := strconv.ParseInt(field, 10, 64); err == nil && n > 0 {
			found = append(found, n)
		}
	}
	return found
}
