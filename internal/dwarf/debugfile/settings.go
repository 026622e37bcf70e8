package debugfile

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The environment variables of debuginfod mean here what they mean to elfutils.

const (
	defaultSilence = 90 * time.Second
	maxDownload    = 16 << 30
)

// server is one URL of DEBUGINFOD_URLS.
type server struct {
	url string
	// mustBeSigned is set between the words ima:enforcing and ima:ignore.
	mustBeSigned bool
}

func servers() []server {
	var list []server
	enforcing := false
	for word := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		switch word {
		case "ima:enforcing":
			enforcing = true
		case "ima:ignore", "ima:permissive":
			enforcing = false
		default:
			list = append(list, server{word, enforcing})
		}
	}
	return list
}

// cacheDir is the cache that gdb, perf and elfutils share.
func cacheDir() (string, error) {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "debuginfod_client"), err
}

// limits bound one download. A duration that is not positive is no limit.
type limits struct {
	silence, total time.Duration
	size           int64
}

func readLimits() (limits, error) {
	silence, silenceErr := number("DEBUGINFOD_TIMEOUT", int64(defaultSilence/time.Second))
	total, totalErr := number("DEBUGINFOD_MAXTIME", 0)
	size, sizeErr := number("DEBUGINFOD_MAXSIZE", 0)
	if size <= 0 || size > maxDownload {
		size = maxDownload
	}
	return limits{seconds(silence), seconds(total), size}, errors.Join(silenceErr, totalErr, sizeErr)
}

func seconds(n int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(max(0, min(n, century))) * time.Second
}

func number(variable string, unset int64) (int64, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return unset, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a whole number, not %q", variable, text)
	}
	return n, nil
}

// readHeaders returns those that servers behind a login need.
func readHeaders() (http.Header, error) {
	headers := http.Header{}
	path := os.Getenv("DEBUGINFOD_HEADERS_FILE")
	if path == "" {
		return headers, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		// Not wrapped, or a missing file would pass for a missing debug file.
		return nil, errors.New("DEBUGINFOD_HEADERS_FILE: " + err.Error())
	}
	for line := range strings.Lines(string(text)) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			headers.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return headers, nil
}
