# A small history with a merge, packed and checked. Fixed dates give fixed hashes.
set -e
export GIT_CONFIG_NOSYSTEM=1 GIT_AUTHOR_DATE='@1000000000 +0000' GIT_COMMITTER_DATE='@1000000000 +0000'
git init -q -b main --template= .
git config user.name test
git config user.email test@example.com
cp "$SOURCES"/*.sh .
git add .
git commit -qm first
git checkout -qb side
echo side >side
git add side
git commit -qm side
git checkout -q main
git merge -q --no-ff -m merge side
git -c pack.threads=1 repack -adq
git fsck --strict
git log --graph --stat
git log --grep ^f.rst
# The index holds times and inode numbers.
rm .git/index
