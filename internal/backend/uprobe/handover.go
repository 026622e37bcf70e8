package uprobe

import "os"

// HandOver gives the links to the caller.
func (a *attachment) HandOver() (links []*os.File) {
	a.linker.mutex.Lock()
	defer a.linker.mutex.Unlock()
	for _, descriptors := range a.links {
		for _, descriptor := range descriptors {
			links = append(links, os.NewFile(uintptr(descriptor), "link"))
		}
	}
	clear(a.links)
	delete(a.linker.attachments, a)
	return links
}
