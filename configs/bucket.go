package configs

import (
	"errors"
	"strings"
)

// Bucket is the S3-compatible storage that recordings are moved to.
type Bucket struct {
	Endpoint  Origin `name:"s3-endpoint" placeholder:"URL" help:"S3-compatible storage for recordings. By default, they stay in the data directory."`
	Name      string `name:"s3-bucket" placeholder:"NAME[/PREFIX]" help:"Its bucket, which must exist."`
	Region    string `name:"s3-region" placeholder:"REGION" help:"The bucket's region. By default, the storage is asked."`
	AccessKey string `name:"s3-access-key" placeholder:"ID" help:"The id of a key that may put, get and delete its objects."`
	SecretKey string `name:"s3-secret-key" placeholder:"KEY" help:"That key's secret."`
}

func (b Bucket) check() error {
	switch {
	case b == Bucket{}:
		return nil
	case b.Endpoint == "" || b.Name == "" || b.AccessKey == "" || b.SecretKey == "":
		return errors.New("--s3-endpoint, --s3-bucket, --s3-access-key and --s3-secret-key go together; give all four, or none to keep recordings on disk")
	case strings.Contains(b.Name, "://"):
		return errors.New("--s3-bucket is a name, such as calls or calls/offhook; the URL goes in --s3-endpoint")
	}
	return nil
}
