# Pipelines, subshells, traps and jobs, and death by a signal at the end.
trap 'echo trapped' USR1
kill -USR1 $$
for n in {1..10}; do echo $((n * n)); done | sort -r | tee squares | while read -r n; do echo "$(echo "<$n>")"; done
(exit 3) &
wait $!
echo "job: $?"
yes | head -n 1
echo "pipeline: ${PIPESTATUS[*]}"
kill -TERM $$
