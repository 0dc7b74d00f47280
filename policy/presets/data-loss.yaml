# Commands that destroy a database, a volume or a bucket, which no undo reaches. `everyday` extends this file. To
# lift a rule, put its text under `commands.allow` in your own policy. The runners that they are seen behind, such
# as npx and `bundle exec`, are in policy/commands/runners.cc.
version: 1
commands:
  allow:
    - dropdb test_*
    - dropdb *_test
    - dropdb *_test_*
    - dropdb *-test
    - mix help *
  ask:
    # JavaScript
    - match: prisma migrate reset
      message: &reset It empties the database, and undo cannot reach a server. Add a migration that keeps the data, or leave this to the user.
    - {match: prisma db push --force-reset, message: *reset}
    - {match: prisma db push --accept-data-loss, message: *reset}
    - {match: supabase db reset, message: *reset}
    - {match: drizzle-kit push --force, message: *reset}
    - {match: "knex migrate:rollback --all", message: *reset}
    - match: sequelize db:drop
      message: &drop It drops the database, and undo cannot reach a server. Make a new one under another name, or leave this to the user.
    - {match: "sequelize-cli db:drop", message: *drop}
    - {match: "sequelize db:migrate:undo:all", message: *reset}
    - {match: "sequelize-cli db:migrate:undo:all", message: *reset}
    - {match: "typeorm schema:drop", message: *reset}
    - {match: "typeorm-ts-node-commonjs schema:drop", message: *reset}
    - {match: "typeorm-ts-node-esm schema:drop", message: *reset}
    - {match: "mikro-orm schema:drop --run", message: *reset}
    - {match: "mikro-orm schema:fresh --run", message: *reset}
    - {match: "mikro-orm migration:fresh", message: *reset}
    - {match: "ace migration:fresh", message: *reset}
    - {match: "ace migration:refresh", message: *reset}
    - {match: "ace migration:reset", message: *reset}
    - {match: "ace db:wipe", message: *reset}

    # Ruby
    - match: rails db:drop*
      message: &rails It empties the database, and undo cannot reach a server. Use `db:migrate`, or RAILS_ENV=test for the test database.
    - {match: "rails db:reset*", message: *rails}
    - {match: "rails db:purge*", message: *rails}
    - {match: "rails db:truncate_all", message: *rails}
    - {match: "rails db:migrate:reset*", message: *rails}
    - {match: "rails db:schema:load*", message: *rails}
    - {match: "rails db:seed:replant", message: *rails}
    - {match: "rake db:drop*", message: *rails}
    - {match: "rake db:reset*", message: *rails}
    - {match: "rake db:purge*", message: *rails}
    - {match: "rake db:truncate_all", message: *rails}
    - {match: "rake db:migrate:reset*", message: *rails}
    - {match: "rake db:schema:load*", message: *rails}
    - {match: "rake db:seed:replant", message: *rails}

    # Python
    - {match: manage.py flush, message: *reset}
    - {match: "manage.py migrate * zero", message: *reset}
    - {match: manage.py reset_db, message: *reset}
    - {match: manage.py reset_schema, message: *reset}
    - {match: django-admin flush, message: *reset}
    - {match: "django-admin migrate * zero", message: *reset}
    - {match: django-admin reset_db, message: *reset}
    - {match: django-admin reset_schema, message: *reset}
    - {match: django flush, message: *reset}
    - {match: "django migrate * zero", message: *reset}
    - {match: django reset_db, message: *reset}
    - {match: django reset_schema, message: *reset}
    - {match: alembic downgrade base, message: *reset}
    - {match: flask db downgrade base, message: *reset}

    # PHP
    - {match: "artisan migrate:fresh", message: *reset}
    - {match: "artisan migrate:refresh", message: *reset}
    - {match: "artisan migrate:reset", message: *reset}
    - {match: "artisan db:wipe", message: *reset}
    - {match: "console doctrine:database:drop --force", message: *drop}
    - {match: "console d:d:d --force", message: *drop}
    - {match: "console doctrine:schema:drop --force", message: *reset}
    - {match: "console d:s:d --force", message: *reset}
    - {match: wp db reset, message: *reset}
    - {match: wp db clean, message: *reset}
    - {match: wp db drop, message: *drop}
    - {match: "drush sql?drop", message: *reset}

    # Elixir, .NET, Java, Rust and Go
    - {match: mix ecto.drop, message: *drop}
    - {match: mix ecto.reset, message: *reset}
    - {match: mix ecto.rollback --all, message: *reset}
    - {match: dotnet ef database drop, message: *drop}
    - {match: dotnet-ef database drop, message: *drop}
    - {match: dotnet ef database update 0, message: *reset}
    - {match: dotnet-ef database update 0, message: *reset}
    - {match: flyway clean, message: *reset}
    - {match: liquibase drop-all, message: *reset}
    - {match: liquibase dropAll, message: *reset}
    - {match: "mvn flyway:clean", message: *reset}
    - {match: "mvn liquibase:dropAll", message: *reset}
    - {match: "mvnw flyway:clean", message: *reset}
    - {match: "mvnw liquibase:dropAll", message: *reset}
    - {match: "gradle *flywayClean", message: *reset}
    - {match: "gradlew *flywayClean", message: *reset}
    - {match: diesel database reset, message: *reset}
    - {match: sqlx database reset, message: *reset}
    - {match: cargo sqlx database reset, message: *reset}
    - {match: diesel database drop, message: *drop}
    - {match: sqlx database drop, message: *drop}
    - {match: cargo sqlx database drop, message: *drop}
    - {match: migrate drop, message: *reset}
    - {match: migrate down -all, message: *reset}
    - {match: dbmate drop, message: *drop}
    - {match: atlas schema clean, message: *reset}

    # The servers' own tools
    - {match: dropdb, message: *drop}
    - {match: pg_dropcluster, message: *drop}
    - {match: mysqladmin drop, message: *drop}
    - {match: mariadb-admin drop, message: *drop}
    - match: pg_restore --clean --dbname=*
      message: &restore It drops what is there before it restores. Restore into a new database.
    - {match: mongorestore --drop, message: *restore}

    # Volumes
    - match: docker volume rm
      message: &volume A volume's data cannot be restored. Stop the containers and leave their volumes.
    - {match: docker volume prune, message: *volume}
    - {match: docker system prune --volumes, message: *volume}
    - {match: docker compose down --volumes, message: *volume}
    - {match: podman volume rm, message: *volume}
    - {match: podman volume prune, message: *volume}
    - {match: podman system prune --volumes, message: *volume}
    - {match: podman compose down --volumes, message: *volume}
    - {match: podman system reset, message: *volume}
    - {match: docker-compose down --volumes, message: *volume}
    - {match: podman-compose down --volumes, message: *volume}
    - {match: sail down --volumes, message: *volume}
    - {match: supabase stop --no-backup, message: *volume}

    # Clouds. `guardrails` has S3, and the tools that destroy a whole deployment.
    - match: aws rds delete-db-instance
      message: &cloud It deletes hosted data, which cannot be restored from here. Tell the user what should go.
    - {match: aws rds delete-db-cluster, message: *cloud}
    - {match: "aws rds delete-db-*snapshot", message: *cloud}
    - {match: aws docdb delete-db-cluster, message: *cloud}
    - {match: aws neptune delete-db-cluster, message: *cloud}
    - {match: aws dynamodb delete-table, message: *cloud}
    - {match: aws redshift delete-cluster, message: *cloud}
    - {match: aws elasticache delete-cache-cluster, message: *cloud}
    - {match: aws elasticache delete-replication-group, message: *cloud}
    - {match: aws ec2 delete-volume, message: *cloud}
    - {match: aws efs delete-file-system, message: *cloud}
    - {match: aws cloudformation delete-stack, message: *cloud}
    - {match: gcloud sql instances delete, message: *cloud}
    - {match: gcloud sql databases delete, message: *cloud}
    - {match: gcloud spanner instances delete, message: *cloud}
    - {match: gcloud spanner databases delete, message: *cloud}
    - {match: gcloud firestore databases delete, message: *cloud}
    - {match: gcloud bigtable instances delete, message: *cloud}
    - {match: gcloud alloydb clusters delete, message: *cloud}
    - {match: gcloud redis instances delete, message: *cloud}
    - {match: gcloud storage buckets delete, message: *cloud}
    - {match: gcloud storage rm --recursive, message: *cloud}
    - {match: gcloud compute disks delete, message: *cloud}
    - {match: gcloud projects delete, message: *cloud}
    - {match: gsutil rb, message: *cloud}
    - {match: gsutil rm -r, message: *cloud}
    - {match: bq rm, message: *cloud}
    - {match: az group delete, message: *cloud}
    - {match: az sql db delete, message: *cloud}
    - {match: az sql server delete, message: *cloud}
    - {match: "az postgres *server delete", message: *cloud}
    - {match: az postgres db delete, message: *cloud}
    - {match: "az mysql *server delete", message: *cloud}
    - {match: az mysql db delete, message: *cloud}
    - {match: az cosmosdb delete, message: *cloud}
    - {match: az redis delete, message: *cloud}
    - {match: az storage account delete, message: *cloud}
    - {match: az storage container delete, message: *cloud}
    - {match: az storage blob delete-batch, message: *cloud}
    - {match: supabase projects delete, message: *cloud}
    - {match: supabase branches delete, message: *cloud}
    - {match: supabase storage rm --recursive, message: *cloud}
    - {match: "heroku pg:reset", message: *cloud}
    - {match: "heroku addons:destroy", message: *cloud}
    - {match: "heroku apps:destroy", message: *cloud}
    - {match: fly volumes destroy, message: *cloud}
    - {match: fly apps destroy, message: *cloud}
    - {match: flyctl volumes destroy, message: *cloud}
    - {match: flyctl apps destroy, message: *cloud}
    - {match: wrangler d1 delete, message: *cloud}
    - {match: wrangler r2 bucket delete, message: *cloud}
    - {match: wrangler kv namespace delete, message: *cloud}
    - {match: "firebase firestore:delete", message: *cloud}
    - {match: "firebase firestore:databases:delete", message: *cloud}
    - {match: "firebase database:remove", message: *cloud}
    - {match: doctl databases delete, message: *cloud}
    - {match: neonctl projects delete, message: *cloud}
    - {match: neonctl databases delete, message: *cloud}
    - {match: neon projects delete, message: *cloud}
    - {match: neon databases delete, message: *cloud}
    - {match: pscale database delete, message: *cloud}
    - {match: turso db destroy, message: *cloud}
    - {match: "rclone purge *:*", message: *cloud}
