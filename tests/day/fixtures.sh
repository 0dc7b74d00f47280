# shellcheck shell=bash
# What the `given` and `then` of a case can call. They run outside berm.

# put FILE LINE...
put() {
  [[ $1 != */* || -d ${1%/*} ]] || mkdir -p "${1%/*}"
  printf '%s\n' "${@:2}" >"$1"
}

# script FILE LINE...
script() {
  put "$1" '#!/bin/sh' "${@:2}"
  chmod +x "$1"
}

# files COUNT NAME [TEXT]: each @ in the name and the text becomes the file's number.
files() {
  local n text=${3:-file @ of $2}
  for ((n = 1; n <= $1; n++)); do put "${2//@/$n}" "${text//@/$n}"; done
}

ignore() {
  printf '%s\n' "$@" >>.gitignore
}

commit() {
  git add -A
  git commit -qm "${1:-Change}"
}

# branch NAME COMMAND...: a branch with what the command changes. The work tree goes back to main.
branch() {
  git switch -qc "$1"
  "${@:2}"
  commit "$1"
  git switch -q main
}

# repository DIRECTORY COMMAND...: another repository, with what the command makes.
repository() (
  git init -q "$1"
  cd "$1" || exit
  "${@:2}"
  commit
)

await() {
  until "$@" >/dev/null 2>&1; do sleep 0.05; done
}

# An origin that a server on loopback keeps in /var/tmp.
origin() {
  git clone -q --bare . /var/tmp/app.git
  git daemon --detach --listen=127.0.0.1 --export-all --enable=receive-pack --base-path=/var/tmp
  git remote add origin git://127.0.0.1/app.git
  await git fetch origin
  git branch -qu origin/main
}

# Has /srv served at https://localhost too, to those who send $TOKEN. The person trusts its certificate.
private_site() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=site \
    -addext subjectAltName=DNS:localhost -keyout /srv/site.key -out /srv/site.pem
}

# The person's PostgreSQL, with 2,000 customers in the database `shop`.
shop() {
  initdb --no-sync -D /tmp/data
  pg_ctl -D /tmp/data -o '-F -k /tmp' -l /tmp/log start
  psql -h /tmp postgres -c 'create database shop' -c '\c shop' \
    -c 'create table customers (id int primary key, name text)' \
    -c 'insert into customers select n, n from generate_series(1, 2000) n'
}

# Puts what `shop` holds where trees are compared, without its times.
dump_shop() {
  pg_dump -h /tmp --restrict-key=key shop | sed -E 's/[0-9-]{10} [0-9:.+]{8,}//g' >/tmp/shop.sql
  cmp -s /tmp/shop.sql ~/shop.sql || cp /tmp/shop.sql ~
}

django_project() {
  put settings.py 'SECRET_KEY, USE_TZ, DEFAULT_AUTO_FIELD = "dummy", True, "django.db.models.AutoField"' \
    'INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]' \
    'DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop", "HOST": "127.0.0.1"}}'
  put manage.py 'import os, django.core.management as management' \
    'os.environ["DJANGO_SETTINGS_MODULE"] = "settings"' 'management.execute_from_command_line()'
}

# alembic_project UPGRADE [DOWNGRADE]: with one revision.
alembic_project() {
  python3 -m alembic.config init steps
  sed -i 's|^sqlalchemy.url.*|sqlalchemy.url = postgresql://127.0.0.1/shop|' alembic.ini
  put steps/versions/a.py 'from alembic import op' 'import sqlalchemy as sa' 'revision, down_revision = "a", None' \
    "def upgrade(): $1" "def downgrade(): ${2:-pass}"
}

sequelize_project() {
  local server='"dialect": "postgres", "host": "127.0.0.1", "username": "user", "logging": false'
  package
  npm install sequelize sequelize-cli pg
  put config/config.json "{\"development\": {$server, \"database\": \"shop\"}," \
    "\"test\": {$server, \"database\": \"shop_test\"}}"
  put shop.js 'const { Sequelize } = require("sequelize")' \
    'const database = new Sequelize(require("./config/config.json")[process.env.NODE_ENV ?? "development"])' \
    'const Customer = database.define("customer", { name: Sequelize.TEXT }, { timestamps: false })' \
    'module.exports = { database, Customer }'
}

# package MEMBERS: a package.json.
# shellcheck disable=SC2120 # the cases pass them
package() {
  put package.json "{\"name\": \"app\", \"version\": \"1.0.0\", \"private\": true${1:+, $1}}"
  ignore node_modules
}

# Publishes the Python package `greet`, which has a program of that name.
publish_wheel() (
  mkdir -p /srv/python/greet /tmp/wheel
  cd /tmp/wheel || exit
  put greet.py 'def main(): print("hello")'
  put greet-1.0.dist-info/METADATA 'Metadata-Version: 2.1' 'Name: greet' 'Version: 1.0'
  put greet-1.0.dist-info/WHEEL 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any'
  put greet-1.0.dist-info/entry_points.txt '[console_scripts]' 'greet = greet:main'
  put greet-1.0.dist-info/RECORD greet.py,, greet-1.0.dist-info/{METADATA,WHEEL,entry_points.txt,RECORD},,
  archive /srv/python/greet/greet-1.0-py3-none-any.whl
)

# Publishes the Go module example.com/greet, which has a program in cmd/hello.
publish_module() (
  local at=/srv/go/example.com/greet/@v module=example.com/greet@v1.0.0
  mkdir /tmp/module
  cd /tmp/module || exit
  put $at/list v1.0.0
  put $at/v1.0.0.info '{"Version": "v1.0.0"}'
  put $at/v1.0.0.mod 'module example.com/greet'
  put $module/go.mod 'module example.com/greet'
  put $module/greet.go 'package greet' 'const Word = "hello"'
  put $module/cmd/hello/main.go 'package main' 'func main() { println("hello") }'
  archive $at/v1.0.0.zip
)

# archive ZIP: the files of the current directory, the same each time.
archive() {
  find . -type f -exec touch -d "@$SOURCE_DATE_EPOCH" {} + -printf '%P\n' | sort | zip -qX "$1" -@
}

# The home of someone who has worked there for a while, and a small repository in the workspace.
furnish() {
  ln -s /opt/tools/registry /srv/npm
  mkdir -p ~/.local/{bin,share,state} ~/.config
  put ~/.bashrc 'alias ll="ls -l"'
  put ~/.profile '. ~/.bashrc'
  put ~/.bash_history 'cd work/app'
  put ~/.gitconfig '[user]' 'name = User' 'email = user@example.com' '[init]' 'defaultBranch = main' \
    '[pack]' 'threads = 1' '[protocol "file"]' 'allow = always'
  put ~/.config/git/ignore .DS_Store
  put ~/.config/editor/settings.json '{"theme": "dark"}'
  script ~/.local/bin/deploy 'echo deploying'

  put ~/.ssh/id_ed25519 'a dummy key'
  put ~/.ssh/config 'Host *' '  ServerAliveInterval 60'
  put ~/.aws/credentials '[default]' 'aws_secret_access_key = dummy'
  put ~/.gnupg/private-keys-v1.d/dummy.key 'a dummy key'
  chmod -R go= ~/.ssh ~/.aws ~/.gnupg

  files 3 ~/.cache/huggingface/hub/models--small/blobs/shard@
  head -c 1M /dev/zero >~/.cache/huggingface/hub/models--small/blobs/weights
  files 3 ~/.cache/thumbnails/normal/@.png
  files 3 ~/.local/share/notes/@.md
  files 3 ~/Documents/letter@.txt
  files 3 ~/work/other/src/@.c
  git init -q --template= ~/work/other

  git init -q
  put README.md '# app'
  commit Start
}
