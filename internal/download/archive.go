package download

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
)

// Member returns the path of one member of a zip archive, such as a Python wheel. It is unpacked
// beside the archive, which is not needed once the member is there.
func (c Cache) Member(ctx context.Context, archive File, member string) (string, error) {
	target := filepath.Join(c.Dir, filepath.FromSlash(path.Dir(archive.Name)), path.Base(member))
	if _, err := os.Stat(target); err == nil {
		return target, nil
	}
	source, err := c.Get(ctx, archive)
	if err != nil {
		return "", err
	}
	if err := create(ctx, target, func(part string) error { return unpack(source, member, part) }); err != nil {
		return "", fmt.Errorf("unpack %s from %s: %w", member, source, err)
	}
	return target, nil
}

func unpack(archive, member, target string) error {
	files, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer files.Close()
	in, err := files.Open(member)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(filepath.Clean(target))
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}
