package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"offhook/configs"
	"offhook/store"
)

var errNoBucket = errors.New("it is in a bucket, and this node has no --s3-endpoint")

// A Bucket is S3-compatible storage.
type Bucket struct {
	client       *minio.Client
	name, prefix string
}

// NewBucket returns the bucket that settings name, or nil if they name none. It sends nothing, so
// a node starts while its storage is down.
func NewBucket(settings configs.Bucket) (*Bucket, error) {
	if settings.Endpoint == "" {
		return nil, nil
	}
	name, prefix, _ := strings.Cut(settings.Name, "/")
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, fmt.Errorf("--s3-bucket: %w", err)
	}
	endpoint, err := url.Parse(string(settings.Endpoint))
	if err != nil {
		return nil, fmt.Errorf("--s3-endpoint: %w", err)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(settings.AccessKey, settings.SecretKey, ""), Secure: endpoint.Scheme == "https", Region: settings.Region, MaxRetries: 2,
	})
	if err != nil {
		return nil, fmt.Errorf("--s3-endpoint: %w", err)
	}
	return &Bucket{client, name, strings.Trim(prefix, "/")}, nil
}

func (b *Bucket) key(r store.Recording) string { return path.Join(b.prefix, r.Tenant, r.CallID+".wav") }

// put uploads in one request, since the parts of an upload that was cut off would outlive an erasure.
func (b *Bucket) put(ctx context.Context, r store.Recording, file io.Reader) error {
	_, err := b.client.PutObject(ctx, b.name, b.key(r), file, r.Bytes, minio.PutObjectOptions{ContentType: "audio/wav", DisableMultipart: true, SendContentMd5: true})
	return err
}

// open returns fs.ErrNotExist if there is no such object.
func (b *Bucket) open(ctx context.Context, r store.Recording) (io.ReadSeekCloser, error) {
	object, err := b.client.GetObject(ctx, b.name, b.key(r), minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	if _, err = object.Stat(); err == nil {
		return object, nil
	}
	object.Close()
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	}
	return nil, err
}

func (b *Bucket) remove(ctx context.Context, r store.Recording) error {
	return b.client.RemoveObject(ctx, b.name, b.key(r), minio.RemoveObjectOptions{})
}
