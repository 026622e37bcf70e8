package resolve

import (
	"debug/buildinfo"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
)

// The cryptographic modules that are certified under FIPS 140 hash their own code in
// memory when they start, and end the program if a probe has changed it. OpenSSL 3's
// provider hashes its file instead, which probes leave alone.

// hashedCode is a range of code whose hash is checked.
type hashedCode struct {
	place.Range
	module string
	// condition, if set, is when the check is made; otherwise it always is.
	condition string
}

// hashGuard finds the hashed code of one file.
type hashGuard struct {
	*target
	applied bool
	// doubtful is the code whose check may or may not come.
	doubtful []hashedCode
}

// apply keeps probes out of the code whose check is sure to come.
func (g *hashGuard) apply() {
	scope := g.options.Scope
	// A process that runs has made its check, and no other gets the probes.
	if g.applied || scope.Command == "" && len(scope.PIDs) > 0 && !scope.Gathered {
		return
	}
	g.applied = true
	for _, code := range append(g.goModule(), g.nativeModules()...) {
		if code.condition != "" {
			g.doubtful = append(g.doubtful, code)
			continue
		}
		g.placer.Forbid(code.Range, reason.HashedCode.Becausef(
			"%s checks the hash of this code at its start, and a probe would make that fail; "+
				"attach with -p once the program runs", code.module))
	}
}

// warning is "" unless a probe at address may make a check fail.
func (g *hashGuard) warning(address uint64) string {
	for _, code := range g.doubtful {
		if address >= code.Start && address < code.End {
			return fmt.Sprintf("%s checks the hash of this code %s, and the probe then makes that fail",
				code.module, code.condition)
		}
	}
	return ""
}

func (g *hashGuard) goModule() []hashedCode {
	// The linker's record: a magic number, the hash, its own address, and then the
	// start and end of each hashed section, the code first.
	const codeField = 16 + 32 + 8
	record := g.file.ELF.Section(".go.fipsinfo")
	if record == nil {
		return nil
	}
	start, _ := g.calls.WordAt(record.Addr + codeField)
	end, _ := g.calls.WordAt(record.Addr + codeField + 8)
	code := hashedCode{Range: place.Range{Start: start, End: end}, module: "Go's FIPS 140 module"}
	if !g.goChecksItself() {
		// Only the environment of the command itself is known for certain.
		if command, err := os.Stat(g.options.Scope.Command); err == nil && os.SameFile(command, g.file.Opened()) {
			return nil
		}
		code.condition = "in a process that starts with GODEBUG=fips140=on"
	}
	return []hashedCode{code}
}

var fipsSetting = regexp.MustCompile(`\bfips140=(\w+)`)

// goChecksItself goes by the last setting, as Go does: the program's default comes
// first, and then the environment that new processes will get.
func (g *hashGuard) goChecksItself() bool {
	var builtIn string
	if info, err := buildinfo.Read(g.file.Descriptor()); err == nil {
		for _, setting := range info.Settings {
			if setting.Key == "DefaultGODEBUG" {
				builtIn = setting.Value
			}
		}
	}
	return slices.ContainsFunc(g.options.goDebugSettings(), func(godebug string) bool {
		settings := fipsSetting.FindAllStringSubmatch(builtIn+","+godebug, -1)
		return len(settings) > 0 && settings[len(settings)-1][1] != "off"
	})
}

// goDebugSettings returns each value of GODEBUG that a process of the scope may pass on.
func (o *Options) goDebugSettings() []string {
	if o.Scope.Command != "" {
		settings := os.Getenv("GODEBUG")
		for _, word := range o.CommandLine {
			if strings.Contains(word, "GODEBUG=") {
				settings += "," + word
			}
		}
		return []string{settings}
	}
	settings := []string{""}
	for _, pid := range o.Scope.PIDs {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // it may have exited
		for variable := range strings.SplitSeq(string(environment), "\x00") {
			if value, found := strings.CutPrefix(variable, "GODEBUG="); found {
				settings = append(settings, value)
			}
		}
	}
	return settings
}

// nativeModules finds the modules that are written in C by their symbols.
func (g *hashGuard) nativeModules() []hashedCode {
	// AWS-LC puts its release before the name. The bound spares reading most C++ names.
	const longestCheckName = 56
	var found []hashedCode
	wolf := hashedCode{module: "wolfCrypt's FIPS 140 module"}
	openSSL := hashedCode{module: "OpenSSL 1's FIPS 140 module", condition: "when a process turns FIPS mode on"}
	functions := g.file.Functions().All()
	for i := range functions {
		switch f := &functions[i]; {
		case f.Name == "wolfCrypt_FIPS_first":
			wolf.Start = f.Start
		case f.Name == "wolfCrypt_FIPS_last":
			wolf.End = f.Start
		case f.Name == "FIPS_text_start":
			openSSL.Start = f.Start
		case f.Name == "FIPS_text_end":
			openSSL.End = f.End
		case len(f.Name) <= longestCheckName && strings.HasSuffix(f.Name, "BORINGSSL_integrity_test"):
			found = append(found, hashedCode{Range: g.hashedBy(f), module: "BoringSSL's FIPS 140 module"})
		}
	}
	return slices.DeleteFunc(append(found, wolf, openSSL), func(code hashedCode) bool { return code.Start == 0 })
}

// hashedBy takes the bounds from the check's own instructions, since the symbols for
// them are mostly stripped. If those do not tell, all the code is suspect.
func (g *hashGuard) hashedBy(check *binary.Function) place.Range {
	bounds := slices.DeleteFunc(slices.Clone(g.code.Formed(g.extent(check))), func(address uint64) bool {
		return !binary.InCodeSection(g.file.File, address) && !binary.InCodeSection(g.file.File, address-1)
	})
	if len(bounds) == 0 || slices.Min(bounds) > check.Start || slices.Max(bounds) < check.End {
		return place.Range{Start: 1, End: math.MaxUint64}
	}
	return place.Range{Start: slices.Min(bounds), End: slices.Max(bounds)}
}
