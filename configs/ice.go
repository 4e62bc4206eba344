package configs

import (
	"errors"
	"fmt"
	"time"

	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"
)

// turnCredentialLife must outlast a call, since a relay checks the credential at each refresh.
const turnCredentialLife = 12 * time.Hour

// ICE is the STUN and TURN servers that browsers are told of.
type ICE struct {
	URLs         []string `name:"ice-servers" placeholder:"URL" help:"STUN and TURN servers for browsers, such as turns:turn.example.com:443."`
	TURNSecret   string   `name:"turn-secret" placeholder:"SECRET" help:"The TURN servers' shared secret, from which each call gets a credential that expires."`
	TURNUsername string   `name:"turn-username" placeholder:"NAME" help:"A fixed TURN user, in place of --turn-secret. Every caller can read it."`
	TURNPassword string   `name:"turn-password" placeholder:"PASSWORD" help:"That user's password."`
}

// An ICEServer is an RTCIceServer, as a browser takes it.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username,omitempty"`
	Credential string   `json:"credential,omitempty"`
}

func (i ICE) check() error {
	for _, spelled := range i.URLs {
		uri, err := stun.ParseURI(spelled)
		if err != nil {
			return fmt.Errorf("--ice-servers: %q is not like stun:HOST:PORT, turn:HOST:PORT or turns:HOST:PORT: %w", spelled, err)
		}
		relays := uri.Scheme == stun.SchemeTypeTURN || uri.Scheme == stun.SchemeTypeTURNS
		if relays && i.TURNSecret == "" && (i.TURNUsername == "" || i.TURNPassword == "") {
			return errors.New("a TURN server needs --turn-secret, or --turn-username and --turn-password")
		}
	}
	return nil
}

// Servers returns the servers for one call.
func (i ICE) Servers(callID string) (servers []ICEServer, err error) {
	if len(i.URLs) == 0 {
		return []ICEServer{}, nil
	}
	server := ICEServer{i.URLs, i.TURNUsername, i.TURNPassword}
	if i.TURNSecret != "" {
		server.Username, server.Credential, err = turn.GenerateLongTermTURNRESTCredentials(i.TURNSecret, callID, turnCredentialLife)
	}
	return []ICEServer{server}, err
}
