# Six requests on a Unix socket, with a change of workers in between.
set -e
cp "$SOURCES/nginx.conf" .
nginx -p "$PWD" -c nginx.conf -e stderr &
server=$!
until [ -s pid ]; do kill -0 $server && sleep 0.02; done
for round in 1 2; do
	for path in "greet?name=$round" nginx.conf missing; do
		curl -s --noproxy '*' --unix-socket socket "http://localhost/$path"
	done
	[ $round = 2 ] || kill -HUP $server
done
kill -QUIT $server
wait $server
sort -o access.log access.log
