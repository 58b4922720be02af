package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// uncache drops a binary from the kernel's cache, so that it is read from the disk as after a boot. Depending on how a file
// was last written, the kernel keeps it in pieces so large that up to 20 MiB more of it count as the memory of a process.
func uncache(binary string) error {
	file, err := os.Open(binary)
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}
