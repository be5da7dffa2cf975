# Start:           docker compose up -d --scale worker=8
# Show the token:  docker compose exec api cat /secrets/corrpower_token
name: corrpower

x-logging: &logging
  driver: json-file
  options: {max-size: 10m, max-file: "3"}

x-corrpower: &corrpower
  build: .
  # Or `up` would keep the image of the code before a pull.
  pull_policy: build
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  environment:
    CORRPOWER_SECRETS_DIR: /secrets
  volumes: ["secrets:/secrets:ro"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 30s
  timeout: 20s
  retries: 3
  start_period: 5m
  start_interval: 2s

services:
  secrets:
    <<: *corrpower
    command: [corrpower, secrets, /secrets, --postgres, "postgres:5432", --redis, "redis:6379"]
    restart: "no"
    volumes: ["secrets:/secrets"]
    depends_on: {}

  postgres:
    image: postgres:18
    user: postgres
    # One connection for each worker slot, and a few more.
    command: [postgres, -c, max_connections=600]
    environment:
      POSTGRES_USER: corrpower
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes: ["database:/var/lib/postgresql", "secrets:/secrets:ro"]
    shm_size: 256mb
    restart: unless-stopped
    logging: *logging
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, corrpower]

  redis:
    image: redis:8
    user: redis
    # Messages are disposable, so nothing is saved.
    command: [redis-server, /secrets/redis.conf, --save, ""]
    volumes: ["secrets:/secrets:ro"]
    restart: unless-stopped
    logging: *logging
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *checks
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG

  migrate:
    <<: *corrpower
    command: [corrpower, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *corrpower
    command: [corrpower, api, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/healthz")

  scheduler:
    <<: *corrpower
    command: [corrpower, scheduler]
    healthcheck:
      <<: *checks
      test: [CMD, corrpower, alive, scheduler]

  worker:
    <<: *corrpower
    command: [corrpower, worker, --concurrency, "1"]
    # Longer than a chunk, even one that holds a single replicate at the limit of 60 s.
    stop_grace_period: 2m
    healthcheck:
      <<: *checks
      test: [CMD, corrpower, alive, worker]

  flower:
    <<: *corrpower
    command: [corrpower, flower, --host, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:5555/healthcheck")

volumes:
  database:
  secrets:
