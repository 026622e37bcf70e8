package procfs

import "os"

// Memory is that of another process. Code can be written to as well.
type Memory struct{ file *os.File }

// OpenMemory takes the right to trace the thread. The caller closes the Memory.
func OpenMemory(tid int) (Memory, error) {
	file, err := os.OpenFile(File(tid, "mem"), os.O_RDWR, 0)
	return Memory{file}, err
}

// Close lets go of the process.
func (m Memory) Close() { _ = m.file.Close() }

// Read returns fewer bytes than size if the rest are not mapped.
func (m Memory) Read(address, size uint64) []byte {
	data := make([]byte, size)
	n, _ := m.file.ReadAt(data, int64(address))
	return data[:n]
}

// Write changes the process's own copy of a page.
func (m Memory) Write(address uint64, data []byte) error {
	_, err := m.file.WriteAt(data, int64(address))
	return err
}
