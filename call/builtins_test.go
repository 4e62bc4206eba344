package call

import (
	"encoding/json"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
)

func TestRememberCanChangeButNotGrowUserdataPastItsLimit(t *testing.T) {
	c := &Call{}
	c.scope.Userdata = record.Userdata{"plan": json.RawMessage(`"gold"`), "notes": json.RawMessage(`"` + strings.Repeat("x", configs.MaxUserdataBytes) + `"`)}
	for arguments, saved := range map[string]bool{`{"key":"plan","value":"free"}`: true, `{"key":"more","value":"1"}`: false} {
		if result := c.rememberTask(record.ToolCall{Arguments: arguments}).Run(t.Context()); result.Failed == saved {
			t.Errorf("%s: %s", arguments, result.Text)
		}
	}
}
