package store

import (
	"syscall"
	"testing"
)

func TestAFolderIsFreeOnceUnlockedThoughAChildHoldsItsDescriptor(t *testing.T) {
	t.Parallel()
	first := folder{path: t.TempDir()}
	if err := first.lock(); err != nil {
		t.Fatal(err)
	}
	inherited, err := syscall.Dup(int(first.locked.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Close(inherited) }()
	first.unlock()

	second := folder{path: first.path}
	if err := second.lock(); err != nil {
		t.Fatal(err)
	}
	second.unlock()
}
