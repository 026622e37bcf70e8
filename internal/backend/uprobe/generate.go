package uprobe

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -no-global-types count ../../../bpf/count.c -- -mcpu=v2 -Wall -Werror
//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -type record -type envelope -type key -type field -type tally -type op -type outcome -type go_code -type go_status -type role -type action_flag -type scale -type call_table -type trap -type stack_header -type stack_lines -type stack_state sample ../../../bpf/sample.c -- -mcpu=v2 -Wall -Werror
