package recording

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"offhook/internal/audio"
	"offhook/media"
)

const (
	headerSize = audio.WAVHeaderSize
	frameSize  = 2 * media.TapChannels
	// maxSize is what a WAV header can count.
	maxSize = math.MaxUint32 - headerSize
	// diskReserve is left free, so that recordings never take the database's last room.
	diskReserve = 256 << 20
)

var errTooLong = errors.New("the recording has reached 4 GiB")

type file interface {
	io.WriterAt
	io.Closer
}

// A diskFile is a file that leaves diskReserve alone.
type diskFile struct{ *os.File }

func createFile(path string) (file, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return diskFile{f}, err
}

func (f diskFile) WriteAt(data []byte, offset int64) (int, error) {
	var disk syscall.Statfs_t
	if err := syscall.Fstatfs(int(f.Fd()), &disk); err != nil {
		return 0, err
	}
	if offset > 0 && disk.Bavail*uint64(disk.Bsize) < diskReserve { // the header takes no more room
		return 0, syscall.ENOSPC
	}
	return f.File.WriteAt(data, offset)
}

func (f diskFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

// A wav is a stereo file that is whole after every append, so that a crash leaves it readable.
type wav struct {
	file
	rate int
	size int64 // of its samples
}

func (w *wav) append(samples []byte) error {
	if w.size+int64(len(samples)) > maxSize {
		return errTooLong
	}
	if _, err := w.WriteAt(samples, headerSize+w.size); err != nil {
		return err
	}
	w.size += int64(len(samples))
	return w.writeHeader()
}

func (w *wav) writeHeader() error {
	_, err := w.WriteAt(audio.WAVHeader(w.rate, media.TapChannels, uint32(w.size)), 0)
	return err
}

// mend makes the header of a file that was cut off agree with its length. It removes one with no header.
func mend(path string) (rate int, size int64, err error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(f, header); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, 0, err
	}
	length, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, 0, err
	}
	w := wav{f, audio.WAVRate(header), (length - headerSize) / frameSize * frameSize}
	if w.rate == 0 || w.size <= 0 {
		return 0, 0, os.Remove(path)
	}
	return w.rate, w.size, errors.Join(f.Truncate(headerSize+w.size), w.writeHeader())
}
