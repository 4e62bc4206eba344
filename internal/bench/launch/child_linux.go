package launch

import "syscall"

// childAttributes keeps a node from outliving a parent that crashes.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
