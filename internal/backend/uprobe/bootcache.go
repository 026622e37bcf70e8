package uprobe

import (
	"encoding/json"
	"os"

	"utrace/internal/host/safefile"
)

// bootFile is the content of a file in the cache that holds only for one boot.
type bootFile struct {
	Boot    string
	Content any
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// recallForBoot reports whether it filled content from a sound file of this boot.
func recallForBoot(name string, content any) bool {
	folder, err := safefile.CacheFolder()
	if err != nil {
		return false
	}
	defer folder.Close()
	text, _ := folder.ReadFile(name)
	saved := bootFile{Content: content}
	return json.Unmarshal(text, &saved) == nil && saved.Boot != "" && saved.Boot == bootID()
}

// saveForBoot may fail, or race with another run: that only costs a later one time.
func saveForBoot(name string, content any) {
	if folder, err := safefile.CacheFolder(); err == nil {
		defer folder.Close()
		text, _ := json.Marshal(bootFile{bootID(), content})
		_ = folder.WriteFile(name, text, 0o600)
	}
}
