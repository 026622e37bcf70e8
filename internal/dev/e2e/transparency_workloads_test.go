//go:build transparency

package e2e

// withLibrary is the script that copies a program and the libraries that it loads under that name.
func withLibrary(program, library string) string {
	return "cp " + program + " $(ldd " + program + ` | awk '$1 ~ /^` + library + `/ { print $3 }') .` + "\n"
}

const compileWords = `gcc -g -c "$SOURCES/words.c"`

// Debian strips its programs, so where one has few symbols left, a library of it is probed.
var workloads = []workload{
	{
		// Debian's node is a thin program around libnode; other builds are one file.
		name: "node", install: withLibrary("/usr/bin/node", "libnode") +
			`ln -s "$(ls libnode* node 2>/dev/null | head -n 1)" engine`,
		probed: "engine", command: `node "$SOURCES/events.js"`, status: 4, witness: "node::Start", calls: 1,
	},
	{
		// The launcher finds the rest of Java by its own path.
		name: "java",
		install: `cp -rs /usr/lib/jvm/java-17-openjdk-$(dpkg --print-architecture) jdk
			jdk/bin/javac -d . "$SOURCES/Threads.java"
			for file in jdk/bin/java jdk/lib/libjli.so jdk/lib/server/libjvm.so; do
				cp --remove-destination "$(realpath $file)" $file
			done`,
		probed: "jdk/lib/server/libjvm.so", command: `"$PRIVATE/jdk/bin/java" -XX:-UsePerfData -cp "$PRIVATE" Threads`,
		status: 5, witness: "JVM_GC", calls: 1,
	},
	{
		name: "gcc", install: `cp "$(gcc -print-prog-name=cc1)" .`, probed: "cc1",
		command: `gcc -B "$PRIVATE" -o words "$SOURCES/words.c"`, witness: "toplev::main", calls: 1,
	},
	{
		name: "python", install: "cp /usr/bin/python3.11 .", probed: "python3.11",
		command: `python3.11 -ISB "$SOURCES/children.py"`, status: 9, witness: "Py_BytesMain", calls: 2,
	},
	{
		name: "git", install: withLibrary("/usr/bin/git", `libc\.`), probed: "libc.so.6",
		command: `sh "$SOURCES/git.sh"`, witness: "regcomp", calls: 1,
	},
	{
		name: "make", install: "cp /usr/bin/make .", probed: "make",
		command: `make -s -j2 -f "$SOURCES/build.mk"`, status: 2, witness: "read_all_makefiles", calls: 2,
	},
	{
		name: "ld", install: withLibrary("/usr/bin/ld.bfd", "libbfd") + "ln -s libbfd* bfd; " + compileWords + " -fPIC",
		probed: "bfd", command: `ld.bfd -shared -o words.so "$PRIVATE/words.o" -lc`,
		witness: "bfd_elf_final_link", calls: 1,
	},
	{
		name: "lld", install: "cp /usr/bin/ld.lld-19 ld.lld; " + compileWords, probed: "ld.lld",
		command: `gcc -B "$PRIVATE" -fuse-ld=lld -o words "$PRIVATE/words.o"`, witness: "lld::elf::link", calls: 1,
	},
	{
		name: "go-test", install: `cp "$SOURCES/runtime_test.go" .; go test -c -vet=off -o tests runtime_test.go`,
		probed: "tests", command: "tests -test.v", status: 1, witness: "runtime.sigpanic", calls: 1,
	},
	{
		name: "rust-test", install: `rustc --edition 2021 --test -g -o tests "$SOURCES/panics.rs"`, probed: "tests",
		command: "tests --test-threads 1", status: 101, witness: "panics::unwinds", calls: 1,
	},
	{
		name: "nginx", install: "cp /usr/sbin/nginx .", probed: "nginx",
		command: `sh "$SOURCES/nginx.sh"`, witness: "ngx_http_process_request", calls: 6,
	},
	{
		name: "sqlite", install: withLibrary("/usr/bin/sqlite3", "libsqlite3"), probed: "libsqlite3.so.0",
		command: `sqlite3 orders.db ".read $SOURCES/orders.sql"`, status: 1, witness: "sqlite3_open_v2", calls: 1,
	},
	{
		name: "lua", install: "cp /usr/bin/lua5.4 .", probed: "lua5.4",
		command: `lua5.4 "$SOURCES/jumps.lua"`, status: 1, witness: "lua_yieldk", calls: 200,
	},
	{
		name: "perl", install: "cp /usr/bin/perl .", probed: "perl",
		command: `perl "$SOURCES/forks.pl"`, status: 6, witness: "perl_parse", calls: 2,
	},
	{
		name: "bash", install: "cp /bin/bash .", probed: "bash",
		command: `bash "$SOURCES/jobs.bash"`, status: 128 + 15, witness: "kill_builtin", calls: 2,
	},
	{
		name: "xz", install: withLibrary("/usr/bin/xz", "liblzma"), probed: "liblzma.so.5",
		command: `xz -1 -T2 --block-size=16K -c "$PRIVATE/xz"`, witness: "lzma_stream_encoder_mt", calls: 1,
	},
	{
		// Much of it is written in assembly.
		name: "openssl", install: withLibrary("/usr/bin/openssl", "libcrypto"), probed: "libcrypto.so.3",
		command: `openssl enc -aes-256-ctr -pbkdf2 -iter 100 -nosalt -k secret -in "$SOURCES/words.c" -out sealed`,
		witness: "PKCS5_PBKDF2_HMAC", calls: 1,
	},
	{
		// Each error is a C++ exception, and the probes are in the code that unwinds it.
		name: "gdb", install: withLibrary("/usr/bin/gdb", `libstdc\+\+`), probed: "libstdc++.so.6",
		command: `gdb -nx -batch -ex 'print missing' -ex 'print 6 * 7' -ex 'print 1 / 0'`, status: 1,
		witness: "__cxa_throw", calls: 2,
	},
	{
		name: "packaging", install: "cp /usr/bin/lua5.4 .", probed: "lua5.4",
		command: `sh "$SOURCES/package.sh"`, witness: "luaL_openlibs", calls: 1,
	},
}
