# Temporal, its UI, PostgreSQL and workers on one host. See docs/operating.md.
# Temporal has no authentication here, so every port is published on loopback only.
name: outlast

x-password: &password ${POSTGRES_PASSWORD:?put it in docker/.env, from openssl rand -hex 16}
x-admin-tools: &admin-tools
  image: temporalio/admin-tools:1.31.0
  entrypoint: [sh, -euc]
  restart: on-failure:10

services:
  postgres:
    image: postgres:16
    # Temporal's four services have a pool each, and every Outlast process opens up to 11 connections.
    command: [postgres, -c, max_connections=400]
    environment:
      POSTGRES_USER: outlast
      POSTGRES_PASSWORD: *password
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, outlast]
      interval: 3s
      retries: 40
    restart: unless-stopped

  temporal-schema:
    <<: *admin-tools
    environment:
      SQL_PASSWORD: *password
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u outlast --db $${pair%:*}"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
        done
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: outlast
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
    configs: [{ source: tuning, target: /etc/temporal/tuning.yaml }]
    ports: ["127.0.0.1:${TEMPORAL_PORT:-7233}:7233"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      retries: 60
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    restart: unless-stopped

  temporal-namespace:
    <<: *admin-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      # Temporal's port opens before it can answer.
      - |
        for try in $$(seq 30); do
          temporal operator namespace describe -n default && exit
          temporal operator namespace create -n default --retention 24h && exit
          sleep 2
        done
        exit 1
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080"]
    depends_on:
      temporal: { condition: service_healthy }
    restart: unless-stopped

  worker:
    build: { context: .., dockerfile: docker/worker.Dockerfile }
    scale: 2
    # Models' keys and addresses, and any OTEL_ variables.
    env_file: [{ path: worker.env, required: false }]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      OUTLAST_DATABASE_URL: postgres://outlast:${POSTGRES_PASSWORD:-}@postgres/outlast
    # A worker with no --root keeps nothing, so each has a home that goes with it.
    read_only: true
    tmpfs: [/tmp, "/home/node:uid=1000,gid=1000,mode=0700"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than --drain.
    stop_grace_period: 40s
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }
    restart: unless-stopped

configs:
  # The embedded server's settings. Without them a step takes several times as long.
  tuning:
    content: |
      history.transferProcessorMaxPollRPS: [{ value: 2000 }]
      history.timerProcessorMaxPollRPS: [{ value: 2000 }]
      system.enableActivityEagerExecution: [{ value: true }]
      matching.numTaskqueueReadPartitions: [{ value: 1 }]
      matching.numTaskqueueWritePartitions: [{ value: 1 }]

volumes:
  postgres:
