package resolver

import (
	"offhook/configs"
	"offhook/internal/record"
)

// CheckUserdata refuses a change that grows userdata past its limit. Merges drop nothing, so a
// contact's may be past it already, and must stay open to corrections and removals.
func CheckUserdata(before, after record.Userdata) error {
	var problems configs.Problems
	if userdataSize(after) > userdataSize(before) {
		problems.Userdata("userdata", after)
	}
	return problems.Err()
}

func userdataSize(userdata record.Userdata) (size int) {
	for key, value := range userdata {
		size += len(key) + len(value)
	}
	return size
}
