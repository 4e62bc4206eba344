package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"offhook/internal/record"
)

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory; choose another with --data-dir: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot write to the data directory; choose another with --data-dir: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another node is using %s; stop it, or give this one its own --data-dir", dir)
	}
	return lock, nil
}

// KeptValue returns the text of a private file, which the first call makes from fresh.
func KeptValue(path, fresh string) (string, error) {
	kept, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, renameio.WriteFile(path, []byte(fresh+"\n"), 0o600)
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(kept), "\ufeff"))
	if err == nil && value == "" {
		return "", fmt.Errorf("%s is empty; restore it, or delete it to have a new one made", path)
	}
	return value, err
}

func nodeID(dir string) (string, error) {
	return KeptValue(filepath.Join(dir, nodeIDFile), record.NewID("node"))
}

// A sealer encrypts secrets with AES-256-GCM, each bound to the place where it is kept.
type sealer struct{ aead cipher.AEAD }

const minSecretKey = 24

func newSealer(options Options) (_ sealer, err error) {
	secret := strings.TrimSpace(options.SecretKey)
	if secret == "" {
		if secret, err = KeptValue(filepath.Join(options.DataDir, secretKeyFile), rand.Text()+rand.Text()); err != nil {
			return sealer{}, err
		}
	}
	if len(secret) < minSecretKey {
		return sealer{}, fmt.Errorf("the secret key needs at least %d random characters; `openssl rand -base64 32` makes one", minSecretKey)
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return sealer{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

func (s sealer) seal(secret, place string) string {
	return base64.StdEncoding.EncodeToString(s.aead.Seal(nil, nil, []byte(secret), []byte(place)))
}

func (s sealer) open(sealed, place string) (string, error) {
	secret, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		secret, err = s.aead.Open(nil, nil, secret, []byte(place))
	}
	if err != nil {
		return "", errors.New("the database's secrets were encrypted with another key; set OFFHOOK_SECRET_KEY to the contents of the secret-key file in the data directory that first used it")
	}
	return string(secret), nil
}
