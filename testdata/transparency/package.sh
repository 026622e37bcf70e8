# Runs the probed program, and then has other programs read it as data.
set -e
program=$(command -v lua5.4)
lua5.4 -e 'print(_VERSION)'
git init -q --template= .
git hash-object -w "$program"
sha256sum <"$program"
objcopy --strip-all "$program" stripped
cp "$program" copied
./copied -e 'print("the copy runs")'
