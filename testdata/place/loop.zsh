# A shell loop of arithmetic, strings, arrays and a function call; $1 is its length.
# It prints its time in nanoseconds.
typeset -A seen
typeset -F SECONDS=0
step() { seen[${1%%[0-4]}]=$(( ${#1} + $2 )) }
for (( i = 0; i < $1; i++ )); do
	word="item$(( i % 50 ))"
	[[ $word == *7 ]] && list+=( ${word:u} )
	step $word $i
done
print $(( SECONDS * 1e9 ))
