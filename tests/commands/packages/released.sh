#!/bin/sh
# Makes, in the working folder, the packages that `released.toml` pins. Commits are the same on every run.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@localhost GIT_AUTHOR_DATE='2026-01-01T00:00:00Z'
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@localhost GIT_COMMITTER_DATE='2026-01-01T00:00:00Z'

package() {
  mkdir -p "$1/src"
  echo "pub const NAME: string = \"$1\";" >"$1/src/lib.ceru"
}

commit() {
  git -C "$1" init -q -b main
  git -C "$1" add . 2>/dev/null
  git -C "$1" commit -qm test
}

package folder
ln -s src/lib.ceru folder/link.ceru

package plain
printf '*.bat text eol=crlf\n' >plain/.gitattributes
printf 'echo\r\n' >plain/run.bat
commit plain

package exported
printf 'version export-subst\nignored export-ignore\n' >exported/.gitattributes
echo "\$Format:%H\$" >exported/version
echo ignored >exported/ignored
commit exported

package outer
git clone -q plain outer/inner
printf '[submodule "inner"]\npath = inner\nurl = ../plain\n' >outer/.gitmodules
commit outer

package archive
tar czf archive.tgz archive

package members
echo second >members/second
tar czf members.tgz members/src
tar czf - members/second >>members.tgz

package apple
printf '\000\005\026\007attributes' >apple/src/._lib.ceru
tar czf apple.tgz apple/src/._lib.ceru apple/src/lib.ceru

package percent
tar czf 'a%20b.tgz' percent
