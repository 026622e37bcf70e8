//go:build corpus

package corpus

import "testing"

func TestAllToolchains(t *testing.T) {
	t.Parallel()
	const foldable = " -ffunction-sections -Wl,--icf=all"
	inC, inCXX := []subject{optimized, folded, versions, openMP}, []subject{coroutines, constructors, multiversion, openMP}
	for _, flags := range []string{
		"-O0", "-O2", "-O3 -no-pie", "-Os", "-O2 -flto", "-O2 -gsplit-dwarf", "-O2 -gdwarf-4 -static",
		"-O2 -fuse-ld=gold" + foldable, "-O2 -fuse-ld=mold" + foldable, "-O2 -fuse-ld=mold -flto",
	} {
		compareWithOwnCounts(t, "gcc "+flags, inC...)
		compareWithOwnCounts(t, "g++ "+flags, inCXX...)
	}
	for _, flags := range []string{
		"-O0", "-O2", "-Oz", "-O2 -gsplit-dwarf", "-O2 -fuse-ld=lld -flto", "-O3 -fuse-ld=lld -flto=thin",
		"-O2 -fuse-ld=lld" + foldable, "-O2 -fuse-ld=mold" + foldable,
		"-O2 -funique-internal-linkage-names", "-O2 -fuse-ld=lld -fbasic-block-sections=all",
		"-O3 -mllvm -hot-cold-split -mllvm -enable-partial-inlining -mllvm -force-specialization",
	} {
		compareWithOwnCounts(t, "clang-19 "+flags, inC...)
		compareWithOwnCounts(t, "clang++-19 "+flags, inCXX...)
	}
	compareWithOwnCounts(t, "clang-19 -O1 -fuse-ld=lld -flto -fsanitize=cfi -fvisibility=hidden -fno-sanitize-ignorelist", optimized)
	// musl has neither IFUNCs nor a library for OpenMP.
	for _, flags := range []string{"-O2", "-O2 -static", "-O3 -flto"} {
		compareWithOwnCounts(t, "musl-gcc "+flags, optimized, folded)
	}
	for _, flags := range []string{
		"-Copt-level=0", "-O", "-Copt-level=3 -Clto=fat -Ccodegen-units=1", "-O -Clto=thin", "-Copt-level=s -Cpanic=abort",
		"-O -Csymbol-mangling-version=v0", "-O -Clink-arg=-fuse-ld=mold -Clink-arg=-Wl,--icf=all",
	} {
		compareWithOwnCounts(t, "rustc "+flags, futures)
	}
}
