# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env && docker compose up
# Any variable of docs/reference/settings.md can go in .env too.
services:
  memadmin:
    build: .
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    env_file: .env
    environment:
      DATABASE_URL: postgres://memadmin:${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}@database/memadmin
      # Agents on this network call http://memadmin:8000.
      MEMADMIN_ALLOWED_HOSTS: memadmin,${MEMADMIN_ALLOWED_HOSTS:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      # The secrets and the erasure ledger. Back it up apart from the database, and never roll it back.
      - data:/data
      # Embedding models. They are downloaded again if it is lost.
      - cache:/cache
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 35s

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: memadmin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, the server listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memadmin]
      interval: 3s
      retries: 20
    restart: unless-stopped

volumes:
  cache:
  data:
  database:
