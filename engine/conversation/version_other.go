//go:build !unix

package conversation

import "os"

// versionOf never finds the file deleted, since Windows does not let that happen to an open one.
func versionOf(file *os.File) (fileVersion, error) {
	info, err := file.Stat()
	if err != nil {
		return fileVersion{}, err
	}
	return fileVersion{size: info.Size(), modified: info.ModTime().UnixNano()}, nil
}
