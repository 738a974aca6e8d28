# make secrets && docker compose up --detach --build --wait
# docs/cluster.md explains the settings, which go in .env.
name: regiontag

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, which the default driver does not

x-regiontag: &regiontag
  <<: *service
  build: { context: ., dockerfile: deploy/Dockerfile }
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes: ["cache:/var/cache/regiontag"]
  depends_on:
    redis: { condition: service_healthy }
    grant: { condition: service_completed_successfully }

x-broker: &broker
  REGIONTAG_BROKER: redis://:${REDIS_PASSWORD:?run make secrets}@redis:6379/0
  REGIONTAG_TASK_TIME_LIMIT: ${REGIONTAG_TASK_TIME_LIMIT:-120}

x-store: &store
  REGIONTAG_COLLECTION: ${CLUSTER_COLLECTION:-s3://regiontag/main}
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_ACCESS_KEY_ID: regiontag-worker
  AWS_SECRET_ACCESS_KEY: ${MINIO_WORKER_PASSWORD:?run make secrets}

x-health: &health
  interval: 30s
  timeout: 25s
  retries: 3
  start_period: 60s

services:
  redis:
    <<: *service
    image: ${REDIS_IMAGE:-redis:8}
    user: redis
    # The settings arrive on standard input, since any user of the host can read a process's arguments.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        requirepass "$$REDISCLI_AUTH"
        dir /data
        appendonly yes
        save ""
        maxmemory-policy noeviction
        $$LISTENER
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make secrets}
      LISTENER: port 6379
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  minio:
    <<: *service
    image: ${MINIO_IMAGE:-pgsty/silo:RELEASE.2026-11-12T00-00-00Z}
    command: [server, /data, --address, "0.0.0.0:9000", --certs-dir, /certs]
    environment:
      MINIO_ROOT_USER: regiontag
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?run make secrets}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:${S3_PORT:-9000}:9000"]
    volumes: ["minio:/data"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://localhost:9000/minio/health/cluster"]

  # Makes the user of the workers and the coordinator, and exits. Only this and MinIO know the root password.
  grant:
    <<: *regiontag
    command: [grant]
    restart: "no"
    depends_on:
      minio: { condition: service_healthy }
    environment:
      <<: *store
      AWS_ACCESS_KEY_ID: regiontag
      AWS_SECRET_ACCESS_KEY: ${MINIO_ROOT_PASSWORD:?run make secrets}
      REGIONTAG_WORKER_USER: regiontag-worker
      REGIONTAG_WORKER_PASSWORD: ${MINIO_WORKER_PASSWORD:?run make secrets}

  coordinator:
    <<: *regiontag
    command: [coordinator]
    environment:
      <<: [*broker, *store]
      REGIONTAG_METRICS_HOST: 0.0.0.0
      REGIONTAG_METRICS_PORT: "9464"
    ports: ["${MONITOR_ADDRESS:-127.0.0.1}:${METRICS_PORT:-9464}:9464"]
    healthcheck:
      <<: *health
      test: [CMD, regiontag, health, coordinator]

  worker:
    <<: *regiontag
    command: [worker]
    environment:
      <<: [*broker, *store]
      REGIONTAG_CONCURRENCY: ${REGIONTAG_CONCURRENCY:-}
    deploy:
      replicas: ${WORKERS:-1}
    stop_grace_period: 130s # longer than a task may take
    healthcheck:
      <<: *health
      test: [CMD, regiontag, health, worker]

  flower:
    <<: *regiontag
    command: [flower]
    environment:
      <<: *broker
      REGIONTAG_FLOWER_HOST: 0.0.0.0
      REGIONTAG_FLOWER_PORT: "5555"
      REGIONTAG_FLOWER_LOGIN: ${REGIONTAG_FLOWER_LOGIN:?run make secrets}
    ports: ["${MONITOR_ADDRESS:-127.0.0.1}:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *health
      test: [CMD, regiontag, health, flower]

volumes:
  redis:
  minio:
  cache:
