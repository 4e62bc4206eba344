package configs

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // the scheme's own hash
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
)

func TestATURNSecretStaysOnTheNode(t *testing.T) {
	servers, err := ICE{URLs: []string{"turn:relay.example:3478"}, TURNSecret: "shared-secret"}.Servers("call_1")
	if err != nil {
		t.Fatal(err)
	}
	mac := hmac.New(sha1.New, []byte("shared-secret"))
	mac.Write([]byte(servers[0].Username))
	sent, _ := json.Marshal(servers)
	if servers[0].Credential != base64.StdEncoding.EncodeToString(mac.Sum(nil)) || !strings.HasSuffix(servers[0].Username, ":call_1") || strings.Contains(string(sent), "shared-secret") {
		t.Errorf("the browser is sent %s", sent)
	}
}
