package camera

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// openRegularFile opens a regular file that is not empty, and returns its size. Its errors do not contain the path.
func openRegularFile(path string) (*os.File, int64, error) {
	// Check the type first, because opening a pipe would block.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, 0, explainFileError(err)
	case info.IsDir():
		return nil, 0, errors.New("this is a directory; name a file inside it")
	case !info.Mode().IsRegular():
		return nil, 0, errors.New("this is a device or a pipe; save its content to a file first")
	case info.Size() == 0:
		return nil, 0, errors.New("the file is empty; copy or record it again")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, explainFileError(err)
	}
	return file, info.Size(), nil
}

func explainFileError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; let the user that runs boardwatch read it", err)
	}
	return fmt.Errorf("%w; check the path", err)
}
