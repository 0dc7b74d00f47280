# Holds what would destroy the data of PostgreSQL, MySQL, MariaDB and Redis.
databases:
  servers: ["postgres://*", "mysql://*", "redis://*", environment]
  max_rows: 1000
  free: ["*test*"]
  on_destroy: ask
network:
  sockets: [/run/postgresql/.s.PGSQL.*, /run/mysqld/mysqld.sock, /var/lib/mysql/mysql.sock, /run/redis/redis.sock,
            /run/redis/redis-server.sock, /tmp/.s.PGSQL.*, /tmp/mysql.sock, /tmp/redis.sock]
